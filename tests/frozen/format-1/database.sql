BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE chunks (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	until BIGINT NOT NULL, 
	points BLOB NOT NULL, 
	PRIMARY KEY (run_id, name, until), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES('jb9775572e24','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('jb9775572e24','eval/return',9223372036854775807,X'000000000000000028548C4A665098C06400000000000000B62C2A18684098C0C8000000000000006504F51BE25294C0');
INSERT INTO "chunks" VALUES('jb9775572e24','time/seconds',9223372036854775807,X'00000000000000000000C0F98D494B3F640000000000000000C0FB3DC059D23FC800000000000000004070097EB3E93F');
INSERT INTO "chunks" VALUES('jb9775572e24','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E06240');
INSERT INTO "chunks" VALUES('jb9775572e24','train/return',9223372036854775807,X'C8000000000000000FFF3CC0262594C0');
INSERT INTO "chunks" VALUES('jb9775572e24','loss/critic',9223372036854775807,X'C8000000000000009FAE4FD7B7C25040');
INSERT INTO "chunks" VALUES('jb9775572e24','loss/actor',9223372036854775807,X'C8000000000000006D4036205BB5C63F');
INSERT INTO "chunks" VALUES('jb9775572e24','meta/influence',9223372036854775807,X'C8000000000000001B900DC8B6ED0040');
INSERT INTO "chunks" VALUES('jb9775572e24','meta/alignment',9223372036854775807,X'C8000000000000002C0A16056B44DB3F');
INSERT INTO "chunks" VALUES('jb9775572e24','meta/weight_norm',9223372036854775807,X'C8000000000000008E34479AB3D52240');
INSERT INTO "chunks" VALUES('jb9775572e24','meta/aux_loss',9223372036854775807,X'C800000000000000E1BDF05E88A11840');
INSERT INTO "chunks" VALUES('jb9775572e24','meta/loss',9223372036854775807,X'C800000000000000E74873A4B9CD64BF');
INSERT INTO "chunks" VALUES('jb9775572e24','sac/alpha',9223372036854775807,X'C800000000000000994A4C25E64FEF3F');
INSERT INTO "chunks" VALUES('jb9775572e24','time/steps_per_second',9223372036854775807,X'C80000000000000015508157FF167040');
INSERT INTO "chunks" VALUES('g20a9ac29a03','time/seconds',9223372036854775807,X'0000000000000000000040B94C644E3F64000000000000000080C7964896B53FC80000000000000000807C3103B1CD3F');
INSERT INTO "chunks" VALUES('g20a9ac29a03','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000001040C8000000000000000000000000002840');
INSERT INTO "chunks" VALUES('g20a9ac29a03','eval/return',9223372036854775807,X'0000000000000000A8B14969DD0A8EC06400000000000000BCE79A00D77C8DC0C800000000000000AC74A5672C688DC0');
INSERT INTO "chunks" VALUES('g20a9ac29a03','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('g20a9ac29a03','train/return',9223372036854775807,X'C80000000000000078C9E914B2B895C0');
INSERT INTO "chunks" VALUES('g20a9ac29a03','loss/actor',9223372036854775807,X'C800000000000000ABAAAAAA2A8D003F');
INSERT INTO "chunks" VALUES('g20a9ac29a03','loss/critic',9223372036854775807,X'C800000000000000ABAAAAAA0CC52740');
INSERT INTO "chunks" VALUES('g20a9ac29a03','meta/loss',9223372036854775807,X'C80000000000000055555595ED8E0040');
INSERT INTO "chunks" VALUES('g20a9ac29a03','meta/intrinsic_reward',9223372036854775807,X'C800000000000000555555D58A3FB63F');
INSERT INTO "chunks" VALUES('g20a9ac29a03','time/steps_per_second',9223372036854775807,X'C800000000000000BD541A82ABE88C40');
CREATE TABLE requests (
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	response JSON, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE runs (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	study_id TEXT, 
	external BOOLEAN NOT NULL, 
	method TEXT NOT NULL, 
	env TEXT NOT NULL, 
	seed BIGINT NOT NULL, 
	name TEXT, 
	tags JSON NOT NULL, 
	spec JSON NOT NULL, 
	format INTEGER NOT NULL, 
	identity TEXT, 
	pack_key TEXT, 
	device TEXT NOT NULL, 
	status TEXT NOT NULL, 
	step BIGINT NOT NULL, 
	total_steps BIGINT, 
	attempt INTEGER NOT NULL, 
	crashes INTEGER NOT NULL, 
	worker TEXT, 
	lease_seconds DOUBLE, 
	lease_until DOUBLE, 
	cancel_requested_at DOUBLE, 
	created_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	revision BIGINT NOT NULL, 
	last_return DOUBLE, 
	steps_per_second DOUBLE, 
	error TEXT, 
	notices JSON NOT NULL, 
	metrics JSON NOT NULL, 
	resolved JSON NOT NULL, 
	provenance JSON NOT NULL, 
	policies JSON NOT NULL, 
	checkpoint_step BIGINT, 
	checkpoints JSON NOT NULL, 
	log TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'jb9775572e24','k15052f2356d',0,'SAC-MC','Pendulum-v1',0,NULL,'["a"]','{"algo": "sac", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": ["a"]}',1,'d4d8838491f24f20fd06cdbf67a15e4c','be0a85f311da940581c237ab938cdd54','auto','succeeded',200,200,1,0,'node-9945',30.0,1.79823051900698566434e+09,NULL,1.7982304684740052223e+09,1.79823047977601575852e+09,1.79823048900899744037e+09,4,-1.30072080977286645979e+03,2.57437339310768322766e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "meta/alignment", "meta/aux_loss", "meta/influence", "meta/loss", "meta/weight_norm", "sac/alpha", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 50, "critics": 98, "meta_critic": 11101, "log_alpha": 1}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 3255996929}, "best": {"path": "1-200-best.safetensors", "crc32": 3255996929}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 3225179039}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 1667864719}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 3255996929}, "best": {"path": "1-200-best.safetensors", "crc32": 3255996929}}}]','');
INSERT INTO "runs" VALUES(2,'g20a9ac29a03','k15052f2356d',0,'PPO-LIRPG','Pendulum-v1',0,NULL,'["a"]','{"algo": "ppo", "variant": "lirpg", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 1, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": ["a"]}',1,'9aac590b823855fefcb685a0a0ae3536','1e0ca109eb8e61f49c10e0ffe70581de','auto','succeeded',200,200,1,0,'node-9945',30.0,1.79823052360000038146e+09,NULL,1.7982304684740052223e+09,1.7982304890479831696e+09,1.79823049361001849168e+09,2,-9.41021682064650576669e+02,9.25083744245253569715e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "meta/intrinsic_reward", "meta/loss", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 42, "critics": 41, "intrinsic": 90}}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "torch", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 4048569809}, "best": {"path": "1-200-best.safetensors", "crc32": 4048569809}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 2088616110}, "segments": [{"start": 136, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 4044488088}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 4048569809}, "best": {"path": "1-200-best.safetensors", "crc32": 4048569809}}}]','');
CREATE TABLE studies (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	spec JSON, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	UNIQUE (name)
);
INSERT INTO "studies" VALUES(1,'k15052f2356d','frozen','{"name": "frozen", "methods": ["SAC-MC", "PPO-LIRPG"], "envs": ["Pendulum-v1"], "seeds": [0], "base": {"total_steps": 200, "eval_every": 100, "eval_episodes": 1, "hidden": [8], "batch_size": 16, "warmup_steps": 50, "learning_starts": 50, "rollout_steps": 64, "epochs": 1, "tags": ["a"]}, "grid": {}}',1.79823046845199775701e+09);
CREATE TABLE tags (
	run_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (run_id, tag), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "tags" VALUES('jb9775572e24','a');
INSERT INTO "tags" VALUES('g20a9ac29a03','a');
CREATE TABLE videos (
	run_id TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	status TEXT NOT NULL, 
	lease_until DOUBLE, 
	file JSON, 
	error TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	host TEXT NOT NULL, 
	version TEXT NOT NULL, 
	format INTEGER NOT NULL, 
	slots INTEGER NOT NULL, 
	gpus JSON NOT NULL, 
	envs JSON NOT NULL, 
	missing JSON NOT NULL, 
	problem TEXT, 
	seen_at DOUBLE NOT NULL, 
	alive_until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "workers" VALUES('node-9945','node','0.1.0',1,1,'[]','["Ant-v4", "Ant-v5", "HalfCheetah-v4", "HalfCheetah-v5", "Hopper-v4", "Hopper-v5", "Humanoid-v4", "Humanoid-v5", "HumanoidStandup-v4", "HumanoidStandup-v5", "InvertedDoublePendulum-v4", "InvertedDoublePendulum-v5", "InvertedPendulum-v4", "InvertedPendulum-v5", "MountainCarContinuous-v0", "Pendulum-v1", "Pusher-v5", "Reacher-v4", "Reacher-v5", "Swimmer-v4", "Swimmer-v5", "Walker2d-v4", "Walker2d-v5", "critlab/RllabAnt-v0", "critlab/RllabHalfCheetah-v0", "critlab/Torcs-v0"]','{}',NULL,1.79823049792598772052e+09,1.79823049792598772052e+09);
CREATE INDEX ix_requests_created_at ON requests (created_at);
CREATE INDEX ix_runs_queue ON runs (status, number);
CREATE INDEX ix_runs_study_id ON runs (study_id);
CREATE INDEX ix_tags_tag ON tags (tag);
COMMIT;
