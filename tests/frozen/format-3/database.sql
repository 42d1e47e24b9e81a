BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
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
INSERT INTO "arms" VALUES(1,'j952ea6622dd','e0178289af16','SAC-MC',0,'{"algo": "sac", "variant": "mc", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": []}','[200]','{"Pendulum-v1": [0]}','{}','{}',NULL);
INSERT INTO "arms" VALUES(2,'a3d60c8e7b70','e0178289af16','PPO-LIRPG',0,'{"algo": "ppo", "variant": "lirpg", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 2, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": []}','[200]','{"Pendulum-v1": [0]}','{}','{}',NULL);
CREATE TABLE chunks (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	until BIGINT NOT NULL, 
	points BLOB NOT NULL, 
	PRIMARY KEY (run_id, name, until), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES('f1236104adba','system/cpu_cores',9223372036854775807,X'7100000000000000B81CEF8D3C53D33F');
INSERT INTO "chunks" VALUES('f1236104adba','system/memory_gib',9223372036854775807,X'710000000000000000000000A077C73F');
INSERT INTO "chunks" VALUES('f1236104adba','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('f1236104adba','eval/return',9223372036854775807,X'00000000000000007406734A665098C064000000000000002E5DD718684098C0C8000000000000000A12D81FE25294C0');
INSERT INTO "chunks" VALUES('f1236104adba','time/seconds',9223372036854775807,X'0000000000000000000000FC1469403F640000000000000000001162DB60D53FC80000000000000000002EAE6DC1EA3F');
INSERT INTO "chunks" VALUES('f1236104adba','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E06240');
INSERT INTO "chunks" VALUES('f1236104adba','train/return',9223372036854775807,X'C8000000000000008C6089C1262594C0');
INSERT INTO "chunks" VALUES('f1236104adba','loss/critic',9223372036854775807,X'C800000000000000201B900DB8C25040');
INSERT INTO "chunks" VALUES('f1236104adba','loss/actor',9223372036854775807,X'C8000000000000002FBC17DE5BB5C63F');
INSERT INTO "chunks" VALUES('f1236104adba','actor/saturation',9223372036854775807,X'C8000000000000000000000000000000');
INSERT INTO "chunks" VALUES('f1236104adba','meta/influence',9223372036854775807,X'C8000000000000001B900DC8B6ED0040');
INSERT INTO "chunks" VALUES('f1236104adba','meta/alignment',9223372036854775807,X'C800000000000000AD76563B6B44DB3F');
INSERT INTO "chunks" VALUES('f1236104adba','meta/weight_norm',9223372036854775807,X'C8000000000000008E34479AB3D52240');
INSERT INTO "chunks" VALUES('f1236104adba','meta/aux_loss',9223372036854775807,X'C800000000000000E1BDF05E88A11840');
INSERT INTO "chunks" VALUES('f1236104adba','meta/loss',9223372036854775807,X'C8000000000000004EFE267FB3CD64BF');
INSERT INTO "chunks" VALUES('f1236104adba','sac/alpha',9223372036854775807,X'C80000000000000018DE0BEFE54FEF3F');
INSERT INTO "chunks" VALUES('f1236104adba','time/steps_per_second',9223372036854775807,X'C800000000000000812C691DE24D6E40');
INSERT INTO "chunks" VALUES('k990f0458ac5','system/cpu_cores',9223372036854775807,X'C80000000000000087065BFE002CD33F');
INSERT INTO "chunks" VALUES('k990f0458ac5','system/memory_gib',9223372036854775807,X'C80000000000000000000000C0C4C63F');
INSERT INTO "chunks" VALUES('k990f0458ac5','time/seconds',9223372036854775807,X'0000000000000000000000B040AA473F6400000000000000000054135187C33FC800000000000000000094057941D43F');
INSERT INTO "chunks" VALUES('k990f0458ac5','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000002040C8000000000000000000000000003840');
INSERT INTO "chunks" VALUES('k990f0458ac5','eval/return',9223372036854775807,X'000000000000000027861A69DD0A8EC064000000000000005911AA9A851B8DC0C800000000000000EA544F69C8E98CC0');
INSERT INTO "chunks" VALUES('k990f0458ac5','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('k990f0458ac5','train/return',9223372036854775807,X'C800000000000000FF1D6147ECB695C0');
INSERT INTO "chunks" VALUES('k990f0458ac5','loss/actor',9223372036854775807,X'C800000000000000ABAAAAAA1D3F0BBF');
INSERT INTO "chunks" VALUES('k990f0458ac5','loss/critic',9223372036854775807,X'C800000000000000ABAAAA2AC9BA2740');
INSERT INTO "chunks" VALUES('k990f0458ac5','meta/loss',9223372036854775807,X'C800000000000000555555D5EB8A0040');
INSERT INTO "chunks" VALUES('k990f0458ac5','meta/intrinsic_reward',9223372036854775807,X'C800000000000000ABAAAAAA096AB63F');
INSERT INTO "chunks" VALUES('k990f0458ac5','time/steps_per_second',9223372036854775807,X'C80000000000000045B43295FFD88340');
CREATE TABLE former_names (
	name TEXT NOT NULL, 
	study_id TEXT NOT NULL, 
	PRIMARY KEY (name), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE history (
	number INTEGER NOT NULL, 
	study_id TEXT NOT NULL, 
	event JSON NOT NULL, 
	PRIMARY KEY (number), 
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
INSERT INTO "installation" VALUES('b79f04ca');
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
CREATE TABLE pins (
	arm_id TEXT NOT NULL, 
	request TEXT NOT NULL, 
	python TEXT NOT NULL, 
	packages JSON NOT NULL, 
	PRIMARY KEY (arm_id, request), 
	FOREIGN KEY(arm_id) REFERENCES arms (id) ON DELETE CASCADE
);
CREATE TABLE requests (
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	response JSON, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE run_files (
	run_id TEXT NOT NULL, 
	path TEXT NOT NULL, 
	bytes BIGINT NOT NULL, 
	stored TEXT NOT NULL, 
	crc32 BIGINT NOT NULL, 
	attempt INTEGER NOT NULL, 
	superseded BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id, path), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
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
	log TEXT NOT NULL, arm_id TEXT, stage TEXT DEFAULT 'final' NOT NULL, trial INTEGER, tuned JSON DEFAULT '[]' NOT NULL, import_id TEXT, owner TEXT DEFAULT 'admin' NOT NULL, code TEXT, command BOOLEAN DEFAULT 0 NOT NULL, lost BOOLEAN DEFAULT 0 NOT NULL, notes TEXT DEFAULT '' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, archived BOOLEAN DEFAULT 0 NOT NULL, folded_name TEXT DEFAULT '' NOT NULL, words TEXT DEFAULT '' NOT NULL, folded_method TEXT DEFAULT '' NOT NULL, folded_env TEXT DEFAULT '' NOT NULL, seconds DOUBLE DEFAULT '0' NOT NULL, running_since DOUBLE, packages TEXT, reused_from TEXT, bytes BIGINT DEFAULT '0' NOT NULL, checkpoint_bytes BIGINT DEFAULT '0' NOT NULL, unmeasured INTEGER DEFAULT '1' NOT NULL, excluded TEXT, settings_key TEXT, task_code TEXT, runs_code BOOLEAN DEFAULT 0 NOT NULL, needs_env TEXT, holder TEXT, claim TEXT, reported INTEGER DEFAULT '0' NOT NULL, needs_cpus INTEGER DEFAULT '0' NOT NULL, needs_gpus INTEGER DEFAULT '0' NOT NULL, needs_mebibytes INTEGER DEFAULT '0' NOT NULL, needs_seconds INTEGER DEFAULT '0' NOT NULL, building TEXT, unresumed JSON DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'f1236104adba','e0178289af16',0,'SAC-MC','Pendulum-v1',0,NULL,'[]','{"algo": "sac", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": []}',3,NULL,'be0a85f311da940581c237ab938cdd54','auto','succeeded',200,200,1,0,'vm-6070',30.0,1.79862115090201830861e+09,NULL,1.79862110582098960872e+09,1.79862111033398056024e+09,1.79862112094800472255e+09,4,-1.30072082460031606386e+03,2.42433851914804137099e+02,NULL,'[]','["actor/saturation", "eval/length", "eval/return", "loss/actor", "loss/critic", "meta/alignment", "meta/aux_loss", "meta/influence", "meta/loss", "meta/weight_norm", "sac/alpha", "system/cpu_cores", "system/memory_gib", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 50, "critics": 98, "meta_critic": 11101, "log_alpha": 1}, "updates_per_step": 1.0}','{"host": "vm", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 258930457}, "best": {"path": "1-200-best.safetensors", "crc32": 258930457}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 3103774681}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 2992833865}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 258930457}, "best": {"path": "1-200-best.safetensors", "crc32": 258930457}}, "public": null}]','','j952ea6622dd','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','f1236104adba
sac-mc
pendulum-v1','sac-mc','pendulum-v1',1.06140241622924804689e+01,NULL,'14ce34537c7dd398f602af1ae348d4eb',NULL,150084,147020,0,NULL,'a5ae26c73f023599',NULL,0,'Pendulum-v1',NULL,'2fdc6eb1211f2113',22,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(2,'k990f0458ac5','e0178289af16',0,'PPO-LIRPG','Pendulum-v1',0,NULL,'[]','{"algo": "ppo", "variant": "lirpg", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "meta_lr": 0.0001, "rollout_steps": 64, "epochs": 2, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0, "device": "auto", "tags": []}',3,NULL,'15707d61e177ff1148a0d11c13c0dabd','auto','succeeded',200,200,1,0,'vm-6070',30.0,1.79862116147601032263e+09,NULL,1.79862110582098960872e+09,1.79862112101801037791e+09,1.79862113149001145366e+09,4,-9.25222857112673636916e+02,6.35124796291471852786e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "meta/intrinsic_reward", "meta/loss", "system/cpu_cores", "system/memory_gib", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 42, "critics": 41, "intrinsic": 90}}','{"host": "vm", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "torch", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 1119847670}, "best": {"path": "1-200-best.safetensors", "crc32": 1119847670}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 2196961893}, "segments": [{"start": 136, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 1765694961}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 1119847670}, "best": {"path": "1-200-best.safetensors", "crc32": 1119847670}}, "public": null}]','','a3d60c8e7b70','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','k990f0458ac5
ppo-lirpg
pendulum-v1','ppo-lirpg','pendulum-v1',1.0472001075744628906e+01,NULL,'14ce34537c7dd398f602af1ae348d4eb',NULL,10436,7180,0,NULL,'89f14d977ccf76cf',NULL,0,'Pendulum-v1',NULL,'1215dea5bce313d6',22,0,0,0,0,NULL,'[]');
CREATE TABLE sessions (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	proof TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE settings (
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	number DOUBLE, 
	text TEXT NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key", name)
);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','actor_lr',0.0003,'0.0003',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','algo',NULL,'ppo',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','batch_size',16.0,'16',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','clip_range',0.2,'0.2',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','critic_lr',0.0003,'0.0003',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','device',NULL,'auto',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','epochs',2.0,'2',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','eval_episodes',1.0,'1',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','eval_every',100.0,'100',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','extrinsic_weight',0.0,'0.0',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','gae_lambda',0.95,'0.95',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','gamma',0.99,'0.99',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','hidden',NULL,'[8]',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','intrinsic_weight',1.0,'1.0',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','max_grad_norm',0.5,'0.5',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','meta_lr',0.0001,'0.0001',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','reward_delay',1.0,'1',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','rollout_steps',64.0,'64',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','value_coef',0.5,'0.5',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('89f14d977ccf76cf','variant',NULL,'lirpg',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','actor_lr',0.0003,'0.0003',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','algo',NULL,'sac',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','alpha',NULL,'auto',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','alpha_lr',0.0003,'0.0003',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','batch_size',16.0,'16',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','buffer_size',1000000.0,'1000000',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','critic_lr',0.0003,'0.0003',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','device',NULL,'auto',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','eval_episodes',1.0,'1',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','eval_every',100.0,'100',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','gamma',0.99,'0.99',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','hidden',NULL,'[8]',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','learning_starts',50.0,'50',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','meta_input',NULL,'features',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','meta_loss',NULL,'clip',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','meta_lr',0.001,'0.001',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','meta_weight_decay',0.0,'0.0',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','reward_delay',1.0,'1',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','tau',0.005,'0.005',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','updates_per_step',1.0,'1.0',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','variant',NULL,'mc',1.798621105817006588e+09);
INSERT INTO "settings" VALUES('a5ae26c73f023599','warmup_steps',50.0,'50',1.798621105817006588e+09);
CREATE TABLE snapshots (
	hash TEXT NOT NULL, 
	manifest JSON NOT NULL, 
	created_at DOUBLE NOT NULL, owner TEXT, released BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE studies (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	spec JSON, 
	created_at DOUBLE NOT NULL, owner TEXT DEFAULT 'admin' NOT NULL, edition INTEGER DEFAULT '1' NOT NULL, settle JSON, planning BOOLEAN DEFAULT 0 NOT NULL, planned_for TEXT, notes TEXT DEFAULT '' NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, archived BOOLEAN DEFAULT 0 NOT NULL, folded_name TEXT DEFAULT '' NOT NULL, words TEXT DEFAULT '' NOT NULL, tags JSON DEFAULT '[]' NOT NULL, reuse BOOLEAN DEFAULT 0 NOT NULL, watched BOOLEAN DEFAULT 0 NOT NULL, failure_told BOOLEAN DEFAULT 0 NOT NULL, objective JSON, "view" JSON, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	UNIQUE (name)
);
INSERT INTO "studies" VALUES(1,'e0178289af16','frozen','{"name": "frozen", "methods": [{"method": "SAC-MC", "warmup_steps": 50, "learning_starts": 50}, {"method": "PPO-LIRPG", "rollout_steps": 64, "epochs": 2}], "envs": ["Pendulum-v1"], "seeds": [0], "base": {"total_steps": 200, "eval_every": 100, "eval_episodes": 1, "hidden": [8], "batch_size": 16}, "grid": {}}',1.79862110506798624992e+09,'admin',2,NULL,0,'0 0 None','',0,0,'frozen','frozen','[]',0,0,0,NULL,NULL);
CREATE TABLE tags (
	run_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (run_id, tag), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	read_only BOOLEAN NOT NULL, 
	run_code BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, worker BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (name), 
	UNIQUE (digest)
);
CREATE TABLE trials (
	arm_id TEXT NOT NULL, 
	env TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	settings JSON NOT NULL, 
	ended BOOLEAN NOT NULL, 
	score DOUBLE, objective JSON, 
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
	alive_until DOUBLE NOT NULL, runs_code BOOLEAN DEFAULT 0 NOT NULL, versions JSON DEFAULT '{}' NOT NULL, idle_gpus INTEGER DEFAULT '0' NOT NULL, gpu_problem TEXT, holder TEXT, started_at DOUBLE, capacity JSON DEFAULT '{}' NOT NULL, job TEXT, has_claimed BOOLEAN DEFAULT 0 NOT NULL, waits_for TEXT, launcher JSON, 
	PRIMARY KEY (name)
);
INSERT INTO "workers" VALUES('vm-6070','vm','0.3.0',3,1,'[]','["Acrobot-v1", "Ant-v4", "Ant-v5", "Blackjack-v1", "CartPole-v0", "CartPole-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", "FrozenLake-v1", "FrozenLake8x8-v1", "HalfCheetah-v4", "HalfCheetah-v5", "Hopper-v4", "Hopper-v5", "Humanoid-v4", "Humanoid-v5", "HumanoidStandup-v4", "HumanoidStandup-v5", "InvertedDoublePendulum-v4", "InvertedDoublePendulum-v5", "InvertedPendulum-v4", "InvertedPendulum-v5", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1", "Pusher-v5", "Reacher-v4", "Reacher-v5", "Swimmer-v4", "Swimmer-v5", "Taxi-v4", "Walker2d-v4", "Walker2d-v5", "critlab/RllabAnt-v0", "critlab/RllabHalfCheetah-v0", "critlab/Torcs-v0", "phys2d/CartPole-v0", "phys2d/CartPole-v1", "phys2d/Pendulum-v0", "tabular/Blackjack-v0", "tabular/CliffWalking-v0"]','{"BipedalWalker-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "BipedalWalkerHardcore-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "CarRacing-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "LunarLander-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "LunarLanderContinuous-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`."}',NULL,1.79862114454401445387e+09,1.79862114454401445387e+09,0,'{"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}',0,NULL,NULL,1.79862111011201429369e+09,'{"cpus": 1, "gpus": 0, "mebibytes": 24105, "seconds": null, "takes_runs": false}',NULL,0,NULL,NULL);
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
CREATE INDEX ix_runs_speed ON runs (method, env, started_at);
CREATE INDEX ix_runs_copies ON runs (status) WHERE reused_from IS NOT NULL;
CREATE INDEX ix_runs_unmeasured ON runs (number) WHERE unmeasured > 0;
CREATE INDEX ix_history_study_id ON history (study_id);
CREATE INDEX ix_settings_name ON settings (name, number);
CREATE INDEX ix_runs_searched ON runs (number DESC, status, archived, study_id, seed, priority, folded_name, folded_method, folded_env, settings_key, owner, words, step, last_return);
CREATE INDEX ix_runs_code ON runs (code) WHERE code IS NOT NULL;
CREATE INDEX ix_runs_task_code ON runs (task_code) WHERE task_code IS NOT NULL;
COMMIT;
