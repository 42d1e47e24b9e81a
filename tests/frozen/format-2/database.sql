BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE arms (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	study_id TEXT NOT NULL, 
	method TEXT NOT NULL, 
	external BOOLEAN NOT NULL, 
	spec JSON NOT NULL, 
	lengths JSON NOT NULL, 
	cells JSON NOT NULL, 
	deleted JSON NOT NULL, 
	selection JSON NOT NULL, 
	search JSON, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "arms" VALUES(1,'j7a875411f1c','geb9494b2763','SAC-MC',0,'{"algo": "sac", "variant": "mc", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": ["a"]}','[200]','{"Pendulum-v1": [0]}','{}','{}',NULL);
INSERT INTO "arms" VALUES(2,'de05172dde81','geb9494b2763','PPO-LIRPG',0,'{"algo": "ppo", "variant": "lirpg", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 1, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": ["a"]}','[200]','{"Pendulum-v1": [0]}','{}','{}',NULL);
CREATE TABLE chunks (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	until BIGINT NOT NULL, 
	points BLOB NOT NULL, 
	PRIMARY KEY (run_id, name, until), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES('kd801cdf7196','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('kd801cdf7196','eval/return',9223372036854775807,X'00000000000000007406734A665098C0640000000000000079E8E317684098C0C800000000000000899443F3E15294C0');
INSERT INTO "chunks" VALUES('kd801cdf7196','time/seconds',9223372036854775807,X'0000000000000000000080637B0C5A3F640000000000000000007A2E5BC4D73FC80000000000000000407A7BF144F03F');
INSERT INTO "chunks" VALUES('kd801cdf7196','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E06240');
INSERT INTO "chunks" VALUES('kd801cdf7196','train/return',9223372036854775807,X'C800000000000000F31CFFC1262594C0');
INSERT INTO "chunks" VALUES('kd801cdf7196','loss/critic',9223372036854775807,X'C8000000000000009FAE4FD7B7C25040');
INSERT INTO "chunks" VALUES('kd801cdf7196','loss/actor',9223372036854775807,X'C800000000000000EDAC76565BB5C63F');
INSERT INTO "chunks" VALUES('kd801cdf7196','actor/saturation',9223372036854775807,X'C8000000000000000000000000000000');
INSERT INTO "chunks" VALUES('kd801cdf7196','meta/influence',9223372036854775807,X'C8000000000000005AEDAC76B6ED0040');
INSERT INTO "chunks" VALUES('kd801cdf7196','meta/alignment',9223372036854775807,X'C8000000000000002C0A16056B44DB3F');
INSERT INTO "chunks" VALUES('kd801cdf7196','meta/weight_norm',9223372036854775807,X'C8000000000000008E34479AB3D52240');
INSERT INTO "chunks" VALUES('kd801cdf7196','meta/aux_loss',9223372036854775807,X'C800000000000000E1BDF05E88A11840');
INSERT INTO "chunks" VALUES('kd801cdf7196','meta/loss',9223372036854775807,X'C800000000000000C8066403C2CD64BF');
INSERT INTO "chunks" VALUES('kd801cdf7196','sac/alpha',9223372036854775807,X'C800000000000000994A4C25E64FEF3F');
INSERT INTO "chunks" VALUES('kd801cdf7196','time/steps_per_second',9223372036854775807,X'C80000000000000025BABEFCF7C36840');
INSERT INTO "chunks" VALUES('e40863d6da0f','time/seconds',9223372036854775807,X'0000000000000000000080E83667583F64000000000000000000FA95DB71CB3FC8000000000000000000F2118CFEDA3F');
INSERT INTO "chunks" VALUES('e40863d6da0f','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000001040C8000000000000000000000000002840');
INSERT INTO "chunks" VALUES('e40863d6da0f','eval/return',9223372036854775807,X'000000000000000027861A69DD0A8EC06400000000000000CFA5F2EDD67C8DC0C80000000000000078866A592C688DC0');
INSERT INTO "chunks" VALUES('e40863d6da0f','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('e40863d6da0f','train/return',9223372036854775807,X'C800000000000000D021B914B2B895C0');
INSERT INTO "chunks" VALUES('e40863d6da0f','loss/actor',9223372036854775807,X'C80000000000000055555555558C003F');
INSERT INTO "chunks" VALUES('e40863d6da0f','loss/critic',9223372036854775807,X'C800000000000000555555D50CC52740');
INSERT INTO "chunks" VALUES('e40863d6da0f','meta/loss',9223372036854775807,X'C800000000000000555555D5ED8E0040');
INSERT INTO "chunks" VALUES('e40863d6da0f','meta/intrinsic_reward',9223372036854775807,X'C800000000000000000000008B3FB63F');
INSERT INTO "chunks" VALUES('e40863d6da0f','time/steps_per_second',9223372036854775807,X'C800000000000000DBF8CC74A1D47D40');
CREATE TABLE former_names (
	name TEXT NOT NULL, 
	study_id TEXT NOT NULL, 
	PRIMARY KEY (name), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE imports (
	id TEXT NOT NULL, 
	study_id TEXT, 
	made_study BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	touched_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE SET NULL
);
CREATE TABLE installation (
	id TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "installation" VALUES('16d50501');
CREATE TABLE looks (
	arm_id TEXT NOT NULL, 
	baseline_arm_id TEXT NOT NULL, 
	env TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	result JSON NOT NULL, 
	PRIMARY KEY (arm_id, baseline_arm_id, env, number), 
	FOREIGN KEY(arm_id) REFERENCES arms (id) ON DELETE CASCADE
);
CREATE TABLE notifications (
	number INTEGER NOT NULL, 
	study_id TEXT NOT NULL, 
	event TEXT NOT NULL, 
	receiver TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY (number)
);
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
	log TEXT NOT NULL, arm_id TEXT, stage TEXT DEFAULT 'final' NOT NULL, trial INTEGER, tuned JSON DEFAULT '[]' NOT NULL, import_id TEXT, owner TEXT DEFAULT 'admin' NOT NULL, code TEXT, command BOOLEAN DEFAULT 0 NOT NULL, lost BOOLEAN DEFAULT 0 NOT NULL, notes TEXT DEFAULT '' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, archived BOOLEAN DEFAULT 0 NOT NULL, folded_name TEXT DEFAULT '' NOT NULL, words TEXT DEFAULT '' NOT NULL, folded_method TEXT DEFAULT '' NOT NULL, folded_env TEXT DEFAULT '' NOT NULL, seconds DOUBLE DEFAULT '0' NOT NULL, running_since DOUBLE, packages TEXT, reused_from TEXT, bytes BIGINT DEFAULT '0' NOT NULL, checkpoint_bytes BIGINT DEFAULT '0' NOT NULL, unmeasured INTEGER DEFAULT '1' NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'kd801cdf7196','geb9494b2763',0,'SAC-MC','Pendulum-v1',0,NULL,'["a"]','{"algo": "sac", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": ["a"]}',2,NULL,'be0a85f311da940581c237ab938cdd54','auto','succeeded',200,200,1,0,'node-8667',30.0,1.7983719843660030365e+09,NULL,1.79837194273001694678e+09,1.79837194708400678632e+09,1.79837195438000416753e+09,5,-1.30072065454095923086e+03,1.98124021885408325253e+02,NULL,'[]','["actor/saturation", "eval/length", "eval/return", "loss/actor", "loss/critic", "meta/alignment", "meta/aux_loss", "meta/influence", "meta/loss", "meta/weight_norm", "sac/alpha", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 50, "critics": 98, "meta_critic": 11101, "log_alpha": 1}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.2.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 1498433839}, "best": {"path": "1-200-best.safetensors", "crc32": 1498433839}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 2641429595}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 875274299}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 1498433839}, "best": {"path": "1-200-best.safetensors", "crc32": 1498433839}}}]','','j7a875411f1c','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','kd801cdf7196
sac-mc
pendulum-v1
a','sac-mc','pendulum-v1',7.29599738121032714843e+00,NULL,'4d31d5160a21eb7decd04bdd251f3e42',NULL,149948,146980,0);
INSERT INTO "runs" VALUES(2,'e40863d6da0f','geb9494b2763',0,'PPO-LIRPG','Pendulum-v1',0,NULL,'["a"]','{"algo": "ppo", "variant": "lirpg", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 1, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": ["a"]}',2,NULL,'1e0ca109eb8e61f49c10e0ffe70581de','auto','succeeded',200,200,1,0,'node-8667',30.0,1.79837199040499663357e+09,NULL,1.798371942730982542e+09,1798371954.48799,1.79837196041501474379e+09,4,-9.41021654922703419329e+02,4.77289418030426247684e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "meta/intrinsic_reward", "meta/loss", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 42, "critics": 41, "intrinsic": 90}}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "torch", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.2.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 2796776604}, "best": {"path": "1-200-best.safetensors", "crc32": 2796776604}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 904525448}, "segments": [{"start": 136, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 1681566951}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 2796776604}, "best": {"path": "1-200-best.safetensors", "crc32": 2796776604}}}]','','de05172dde81','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','e40863d6da0f
ppo-lirpg
pendulum-v1
a','ppo-lirpg','pendulum-v1',5.92702484130859375e+00,NULL,'4d31d5160a21eb7decd04bdd251f3e42',NULL,10300,7140,0);
CREATE TABLE sessions (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	proof TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE snapshots (
	hash TEXT NOT NULL, 
	manifest JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE studies (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	spec JSON, 
	created_at DOUBLE NOT NULL, owner TEXT DEFAULT 'admin' NOT NULL, edition INTEGER DEFAULT '1' NOT NULL, settle JSON, planning BOOLEAN DEFAULT 0 NOT NULL, planned_for TEXT, notes TEXT DEFAULT '' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, archived BOOLEAN DEFAULT 0 NOT NULL, folded_name TEXT DEFAULT '' NOT NULL, words TEXT DEFAULT '' NOT NULL, tags JSON DEFAULT '[]' NOT NULL, reuse BOOLEAN DEFAULT 0 NOT NULL, watched BOOLEAN DEFAULT 0 NOT NULL, failure_told BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	UNIQUE (name)
);
INSERT INTO "studies" VALUES(1,'geb9494b2763','frozen','{"name": "frozen", "methods": [{"method": "SAC-MC", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": ["a"]}, {"method": "PPO-LIRPG", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 1, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": ["a"]}], "envs": ["Pendulum-v1"], "seeds": [0], "base": {}, "grid": {}}',1.79837194259998345378e+09,'admin',2,NULL,0,'0 0 None','Kept.',0,0,'frozen','frozen
a
kept.','["a"]',0,0,0);
CREATE TABLE tags (
	run_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (run_id, tag), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "tags" VALUES('kd801cdf7196','a');
INSERT INTO "tags" VALUES('e40863d6da0f','a');
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	read_only BOOLEAN NOT NULL, 
	run_code BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (name), 
	UNIQUE (digest)
);
CREATE TABLE trials (
	arm_id TEXT NOT NULL, 
	env TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	settings JSON NOT NULL, 
	ended BOOLEAN NOT NULL, 
	score DOUBLE, 
	PRIMARY KEY (arm_id, env, number), 
	FOREIGN KEY(arm_id) REFERENCES arms (id) ON DELETE CASCADE
);
CREATE TABLE videos (
	run_id TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	status TEXT NOT NULL, 
	lease_until DOUBLE, 
	file JSON, 
	error TEXT, policy_step BIGINT, run_step BIGINT, 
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
	alive_until DOUBLE NOT NULL, runs_code BOOLEAN DEFAULT 0 NOT NULL, versions JSON DEFAULT '{}' NOT NULL, idle_gpus INTEGER DEFAULT '0' NOT NULL, gpu_problem TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "workers" VALUES('node-8667','node','0.2.0',2,1,'[]','["Ant-v4", "Ant-v5", "HalfCheetah-v4", "HalfCheetah-v5", "Hopper-v4", "Hopper-v5", "Humanoid-v4", "Humanoid-v5", "HumanoidStandup-v4", "HumanoidStandup-v5", "InvertedDoublePendulum-v4", "InvertedDoublePendulum-v5", "InvertedPendulum-v4", "InvertedPendulum-v5", "MountainCarContinuous-v0", "Pendulum-v1", "Pusher-v5", "Reacher-v4", "Reacher-v5", "Swimmer-v4", "Swimmer-v5", "Walker2d-v4", "Walker2d-v5", "critlab/RllabAnt-v0", "critlab/RllabHalfCheetah-v0", "critlab/Torcs-v0"]','{}',NULL,1.79837197123298048974e+09,1.79837197123298048974e+09,0,'{"python": "3.11.7", "critlab": "0.2.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}',0,NULL);
CREATE INDEX ix_requests_created_at ON requests (created_at);
CREATE INDEX ix_runs_queue ON runs (status, number);
CREATE INDEX ix_runs_study_id ON runs (study_id);
CREATE INDEX ix_tags_tag ON tags (tag);
CREATE INDEX ix_arms_study_id ON arms (study_id);
CREATE INDEX ix_runs_import_id ON runs (import_id);
CREATE INDEX ix_runs_arm ON runs (arm_id, env, seed);
CREATE UNIQUE INDEX ix_runs_cell ON runs (arm_id, env, seed) WHERE NOT external AND trial IS NULL;
CREATE INDEX ix_runs_turn ON runs (status, owner, priority DESC, number);
CREATE INDEX ix_runs_pack ON runs (pack_key, status, owner, priority, number);
CREATE INDEX ix_runs_listed ON runs (study_id, archived, status);
CREATE INDEX ix_runs_speed ON runs (method, env, started_at);
CREATE INDEX ix_runs_copies ON runs (status) WHERE reused_from IS NOT NULL;
CREATE INDEX ix_runs_unmeasured ON runs (number) WHERE unmeasured > 0;
COMMIT;
