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
INSERT INTO "arms" VALUES(1,'d5338b359457','j1deda02bc7d','Low',0,'{"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "total_steps": 200, "device": "auto", "tags": []}','[200]','{"Toy": [0, 1, 2, 3]}','{"Toy": [1]}','{}',NULL);
INSERT INTO "arms" VALUES(2,'k5f1edc59804','j1deda02bc7d','High',0,'{"method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "requirements": ["six"], "total_steps": 200, "device": "auto", "tags": []}','[200]','{"Toy": [0, 1, 2, 3]}','{}','{}',NULL);
INSERT INTO "arms" VALUES(3,'c5e8a6c73ad4','a2bb5a60d8cc','PPO',0,'{"algo": "ppo", "variant": "vanilla", "env_kwargs": {}, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "rollout_steps": 64, "epochs": 2, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "device": "auto", "tags": [], "tasks": {"Halved": {"env": "CartPole-v1", "wrappers": ["task.py:Halved"], "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "name": "Halved"}}}','[200]','{"Halved": [0]}','{}','{}',NULL);
INSERT INTO "arms" VALUES(4,'hb4cd620a35d','j3ef95400035','Logged',1,'{"lr": 0.1}','[]','{}','{}','{}',NULL);
CREATE TABLE chunks (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	until BIGINT NOT NULL, 
	points BLOB NOT NULL, 
	PRIMARY KEY (run_id, name, until), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES('f1e43cecd45e','system/cpu_cores',9223372036854775807,X'C80000000000000039892518FE5AD43F');
INSERT INTO "chunks" VALUES('f1e43cecd45e','system/memory_gib',9223372036854775807,X'C80000000000000000000000807A943F');
INSERT INTO "chunks" VALUES('f1e43cecd45e','eval/return',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000005940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('ba21065df529','system/cpu_cores',9223372036854775807,X'C8000000000000006ABA2EE5D025D53F');
INSERT INTO "chunks" VALUES('ba21065df529','system/memory_gib',9223372036854775807,X'C80000000000000000000000C0AC933F');
INSERT INTO "chunks" VALUES('ba21065df529','eval/return',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000006940C8000000000000000000000000007940');
INSERT INTO "chunks" VALUES('c843cbeeb4b8','system/cpu_cores',9223372036854775807,X'C80000000000000016C938E1AACFD43F');
INSERT INTO "chunks" VALUES('c843cbeeb4b8','system/memory_gib',9223372036854775807,X'C80000000000000000000000C093943F');
INSERT INTO "chunks" VALUES('c843cbeeb4b8','eval/return',9223372036854775807,X'0000000000000000000000000000F83F64000000000000000000000000306940C8000000000000000000000000187940');
INSERT INTO "chunks" VALUES('a033bdd4d126','system/cpu_cores',9223372036854775807,X'C8000000000000008D05393ADD6CD43F');
INSERT INTO "chunks" VALUES('a033bdd4d126','system/memory_gib',9223372036854775807,X'C8000000000000000000000000FE943F');
INSERT INTO "chunks" VALUES('a033bdd4d126','eval/return',9223372036854775807,X'0000000000000000000000000000084064000000000000000000000000C05940C8000000000000000000000000606940');
INSERT INTO "chunks" VALUES('f30f6bd0ce9e','system/cpu_cores',9223372036854775807,X'C8000000000000004EF0417605ECD43F');
INSERT INTO "chunks" VALUES('f30f6bd0ce9e','system/memory_gib',9223372036854775807,X'C80000000000000000000000000E963F');
INSERT INTO "chunks" VALUES('f30f6bd0ce9e','eval/return',9223372036854775807,X'0000000000000000000000000000084064000000000000000000000000606940C8000000000000000000000000307940');
INSERT INTO "chunks" VALUES('g0c880f36f3d','system/cpu_cores',9223372036854775807,X'C800000000000000179D7527DDE4D33F');
INSERT INTO "chunks" VALUES('g0c880f36f3d','system/memory_gib',9223372036854775807,X'C8000000000000000000000040C9953F');
INSERT INTO "chunks" VALUES('g0c880f36f3d','eval/return',9223372036854775807,X'0000000000000000000000000000124064000000000000000000000000205A40C8000000000000000000000000906940');
INSERT INTO "chunks" VALUES('h97af9a25858','system/cpu_cores',9223372036854775807,X'C8000000000000000E5536018AEAD43F');
INSERT INTO "chunks" VALUES('h97af9a25858','system/memory_gib',9223372036854775807,X'C800000000000000000000008088953F');
INSERT INTO "chunks" VALUES('h97af9a25858','eval/return',9223372036854775807,X'0000000000000000000000000000124064000000000000000000000000906940C8000000000000000000000000487940');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','system/cpu_cores',9223372036854775807,X'C800000000000000140954ACEAEFD33F');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','system/memory_gib',9223372036854775807,X'C80000000000000000000000404CCC3F');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','time/seconds',9223372036854775807,X'0000000000000000000000F087E6443F64000000000000000000D49404ABBE3FC80000000000000000006C64409ED03F');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000002040C8000000000000000000000000003840');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','eval/return',9223372036854775807,X'0000000000000000000000000000124064000000000000000000000000001240C8000000000000000000000000001240');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','eval/length',9223372036854775807,X'0000000000000000000000000000224064000000000000000000000000002240C8000000000000000000000000002240');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','train/return',9223372036854775807,X'0C0000000000000000000000000018402A000000000000000000000000002E403F00000000000000000000000000254051000000000000000000000000002240660000000000000000000000000025407B000000000000000000000000002540A0000000000000000000000000803240AD000000000000000000000000001A40C2000000000000000000000000002540');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','loss/actor',9223372036854775807,X'C800000000000000555555550038EDBE');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','loss/critic',9223372036854775807,X'C80000000000000055555555C3681340');
INSERT INTO "chunks" VALUES('gcc0c6c8eec0','time/steps_per_second',9223372036854775807,X'C800000000000000430F504A52328840');
INSERT INTO "chunks" VALUES('fd4185546001','eval/return',9223372036854775807,X'6400000000000000000000000000F83F');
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
INSERT INTO "history" VALUES(1,'j1deda02bc7d','{"at": "2026-12-30T09:00:13.402273Z", "kind": "excluded", "text": "Excluded seed 0 of Low on Toy: A test of exclusion", "seeds": [{"run": "f1e43cecd45e", "arm": "d5338b359457", "method": "Low", "label": "Low", "external": false, "spec": {"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "env": "Toy", "seed": 0, "total_steps": 200, "device": "auto", "tags": []}, "tuned": [], "env": "Toy", "seed": 0, "step": 200, "failed": false, "how": "had finished, and was excluded", "objective": {"metric": "eval/return", "goal": "maximize", "score": "auc", "threshold": null}, "marks": {}, "excluded": "A test of exclusion", "import_id": null}], "seen": {}, "changed": {}, "grids": [], "restarted": {}}');
INSERT INTO "history" VALUES(2,'j1deda02bc7d','{"at": "2026-12-30T09:00:13.483798Z", "kind": "deleted", "text": "Deleted seed 1 of Low on Toy.", "seeds": [{"run": "k05b5a13ad80", "arm": "d5338b359457", "method": "Low", "label": "Low", "external": false, "spec": {"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "env": "Toy", "seed": 1, "total_steps": 200, "device": "auto", "tags": []}, "tuned": [], "env": "Toy", "seed": 1, "step": 200, "failed": false, "how": "had finished, and was deleted", "objective": {"metric": "eval/return", "goal": "maximize", "score": "auc", "threshold": null}, "marks": {"eval/return": {"step": 200, "last": 201.5, "low": 1.5, "high": 201.5, "scores": {"final_mean": 151.5, "auc": 101.5, "mean_of_max": 201.5}}}, "excluded": null, "import_id": null}], "seen": {}, "changed": {}, "grids": [], "restarted": {}}');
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
INSERT INTO "installation" VALUES('546dd007');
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
INSERT INTO "pins" VALUES('k5f1edc59804','e5a471e5743e2412','3.11.7','["six==1.17.0"]');
CREATE TABLE requests (
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	response JSON, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "requests" VALUES('admin
0e1b0e29afe34d25a41f5a565a87f5ce','34c999078e58bb319da1feed1f12fdca99e5d956a78cc6e97df3bad270eaf9e6','{"id": "fd4185546001", "status": "running", "method": "Logged", "env": "Toy", "seed": 0, "name": null, "tags": [], "owner": "admin", "notes": "", "priority": 0, "archived": false, "study": "outside", "study_id": "j3ef95400035", "arm": "hb4cd620a35d", "arm_label": null, "stage": "final", "trial": null, "tuned": [], "code": null, "runs_code": false, "reused_from": null, "external": true, "spec": {"lr": 0.1}, "resolved": {}, "step": 0, "total_steps": null, "attempt": 1, "error": null, "lost": false, "excluded": null, "notices": [], "warnings": [], "waiting": null, "building": null, "queue_position": null, "last_return": null, "steps_per_second": null, "seconds_left": null, "elapsed_seconds": 0.0010058879852294922, "created_at": "2026-12-30T09:00:14.064015Z", "started_at": "2026-12-30T09:00:14.071982Z", "finished_at": null, "worker": null, "provenance": {}, "checkpoint_step": null, "policies": [], "metrics": [], "meta_critic": null, "lease_seconds": 30.0, "warning": null}',1.79862121388698959346e+09);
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
INSERT INTO "run_files" VALUES('f1e43cecd45e','model.txt',16,'1-file-4cfebab91a294e45afad13115a3e9631',2936181681,1,0);
INSERT INTO "run_files" VALUES('f1e43cecd45e','critlab-checkpoint/step',3,'1-file-1aaed11a6358401eace234fc0c794c91',556920499,1,0);
INSERT INTO "run_files" VALUES('ba21065df529','model.txt',16,'1-file-b7023455a07b4b96b9ba3e3b4dfd7276',2936181681,1,0);
INSERT INTO "run_files" VALUES('ba21065df529','critlab-checkpoint/step',3,'1-file-63f732586df64b999d7c40eb9eb93cdc',556920499,1,0);
INSERT INTO "run_files" VALUES('c843cbeeb4b8','model.txt',16,'1-file-e90eb9b15a4a4379aacd49c18bdd069f',1854688369,1,0);
INSERT INTO "run_files" VALUES('c843cbeeb4b8','critlab-checkpoint/step',3,'1-file-5f71f0b30411482f87cc49e1f22a7b89',556920499,1,0);
INSERT INTO "run_files" VALUES('a033bdd4d126','model.txt',16,'1-file-f5e277d37b6d47808833efd5f8cbc184',4151192176,1,0);
INSERT INTO "run_files" VALUES('a033bdd4d126','critlab-checkpoint/step',3,'1-file-d27d57aca88f4939a0931ee715d80821',556920499,1,0);
INSERT INTO "run_files" VALUES('f30f6bd0ce9e','model.txt',16,'1-file-f10672717aac44788579bb81f938ef08',4151192176,1,0);
INSERT INTO "run_files" VALUES('f30f6bd0ce9e','critlab-checkpoint/step',3,'1-file-0df53bce366d4b61ae0315211a42d4d2',556920499,1,0);
INSERT INTO "run_files" VALUES('g0c880f36f3d','model.txt',16,'1-file-5e6229edf6274982aba63f08e78afa7b',920712624,1,0);
INSERT INTO "run_files" VALUES('g0c880f36f3d','critlab-checkpoint/step',3,'1-file-2c8679a5b15a48a08e6b7a557e60a57f',556920499,1,0);
INSERT INTO "run_files" VALUES('h97af9a25858','model.txt',16,'1-file-2c0b8c9cdd8b4fc49dad8da014771287',920712624,1,0);
INSERT INTO "run_files" VALUES('h97af9a25858','critlab-checkpoint/step',3,'1-file-5b8bf1f6e5984aaaa4188f3a766f731d',556920499,1,0);
INSERT INTO "run_files" VALUES('fd4185546001','media/view/100.png',69,'upload-eafc03d6eeb34d488c7eb44a8bf7f70d',1381332760,1,0);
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
INSERT INTO "runs" VALUES(1,'f1e43cecd45e','j1deda02bc7d',0,'Low','Toy',0,NULL,'[]','{"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "env": "Toy", "seed": 0, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'a0a458f8a1dfcd16bdaf384cdf368d35','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862120197898912431e+09,NULL,1.79862116150099325172e+09,1.79862116815100765232e+09,1.79862117203499364851e+09,5,200.0,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 0 200 critlab-checkpoint 1"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0", "jax": "0.10.2", "stable-baselines3": "2.9.2"}}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-238c3664.tar", "crc32": 2205095723}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-238c3664.tar", "crc32": 2205095723}}]','began at 0
','d5338b359457','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','f1e43cecd45e
low
toy','low','toy',3.88398599624633789062e+00,NULL,'e8a1f5f48915311d4e9117f0745053b2',NULL,10339,10240,0,'A test of exclusion','56e057c1f29e585b',NULL,1,NULL,NULL,'85be713d1102f61e',9,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(2,'ba21065df529','j1deda02bc7d',0,'High','Toy',0,NULL,'[]','{"method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "requirements": ["six"], "env": "Toy", "seed": 0, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'ddec3f999c1a2b4aeb91b766435b6c63','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862120803298974032e+09,NULL,1.79862116150598239897e+09,1.79862117765998840335e+09,1.79862117808098793026e+09,6,400.0,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 0 200 critlab-checkpoint 2"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0"}, "environment": "e5a471e5743e2412", "packages": ["six==1.17.0"]}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-0b214399.tar", "crc32": 1532227082}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-0b214399.tar", "crc32": 1532227082}}]','Resolved 1 package in 574ms
Installed 1 package in 1ms
 + six==1.17.0
began at 0
','k5f1edc59804','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','ba21065df529
high
toy','high','toy',4.209995269775390625e-01,NULL,NULL,NULL,10339,10240,0,NULL,'e42c9ce3e966ee00',NULL,1,NULL,NULL,'bb07c2fabd339887',13,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(4,'c843cbeeb4b8','j1deda02bc7d',0,'High','Toy',1,NULL,'[]','{"method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "requirements": ["six"], "env": "Toy", "seed": 1, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'ddec3f999c1a2b4aeb91b766435b6c63','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862121548601722716e+09,NULL,1.79862116150598239897e+09,1.79862118516998577113e+09,1.79862118550999617577e+09,4,401.5,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 1 200 critlab-checkpoint 2"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0"}, "environment": "e5a471e5743e2412", "packages": ["six==1.17.0"]}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-4f79be9b.tar", "crc32": 652634832}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-4f79be9b.tar", "crc32": 652634832}}]','began at 0
','k5f1edc59804','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','c843cbeeb4b8
high
toy','high','toy',0.340010404586792,NULL,NULL,NULL,10339,10240,0,NULL,'e42c9ce3e966ee00',NULL,1,NULL,NULL,'7c38898b4ab3bb33',8,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(5,'a033bdd4d126','j1deda02bc7d',0,'Low','Toy',2,NULL,'[]','{"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "env": "Toy", "seed": 2, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'a0a458f8a1dfcd16bdaf384cdf368d35','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862121921200776098e+09,NULL,1.79862116150598239897e+09,1.79862118559199118611e+09,1.79862118924298739429e+09,5,203.0,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 2 200 critlab-checkpoint 1"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0", "jax": "0.10.2", "stable-baselines3": "2.9.2"}}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-986eb629.tar", "crc32": 1193131024}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-986eb629.tar", "crc32": 1193131024}}]','began at 0
','d5338b359457','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','a033bdd4d126
low
toy','low','toy',3.65099620819091796875e+00,NULL,'e8a1f5f48915311d4e9117f0745053b2',NULL,10339,10240,0,NULL,'56e057c1f29e585b',NULL,1,NULL,NULL,'23274a74426b300d',9,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(6,'f30f6bd0ce9e','j1deda02bc7d',0,'High','Toy',2,NULL,'[]','{"method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "requirements": ["six"], "env": "Toy", "seed": 2, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'ddec3f999c1a2b4aeb91b766435b6c63','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862122276801347734e+09,NULL,1.79862116150598239897e+09,1.79862119234001350404e+09,1.79862119278800940518e+09,4,403.0,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 2 200 critlab-checkpoint 2"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0"}, "environment": "e5a471e5743e2412", "packages": ["six==1.17.0"]}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-dc9b51ad.tar", "crc32": 3354896054}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-dc9b51ad.tar", "crc32": 3354896054}}]','began at 0
','k5f1edc59804','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','f30f6bd0ce9e
high
toy','high','toy',4.47995901107788085937e-01,NULL,NULL,NULL,10339,10240,0,NULL,'e42c9ce3e966ee00',NULL,1,NULL,NULL,'a619fffa034025cd',8,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(7,'g0c880f36f3d','j1deda02bc7d',0,'Low','Toy',3,NULL,'[]','{"method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "env": "Toy", "seed": 3, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'a0a458f8a1dfcd16bdaf384cdf368d35','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862122641398048403e+09,NULL,1.79862116150598239897e+09,1798621192.85198,1.79862119643401646611e+09,5,204.5,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 3 200 critlab-checkpoint 1"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0", "jax": "0.10.2", "stable-baselines3": "2.9.2"}}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-60b2a3a1.tar", "crc32": 1543625418}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-60b2a3a1.tar", "crc32": 1543625418}}]','began at 0
','d5338b359457','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','g0c880f36f3d
low
toy','low','toy',3.58203649520874023437e+00,NULL,'e8a1f5f48915311d4e9117f0745053b2',NULL,10339,10240,0,NULL,'56e057c1f29e585b',NULL,1,NULL,NULL,'f723ff6d950fae7a',9,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(8,'h97af9a25858','j1deda02bc7d',0,'High','Toy',3,NULL,'[]','{"method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "config": {}, "requirements": ["six"], "env": "Toy", "seed": 3, "total_steps": 200, "device": "auto", "tags": []}',3,NULL,'ddec3f999c1a2b4aeb91b766435b6c63','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.7986212300179841518e+09,NULL,1.79862116150598239897e+09,1.79862120001999592783e+09,1.79862120005998754506e+09,3,404.5,NULL,NULL,'[]','["eval/return", "system/cpu_cores", "system/memory_gib"]','{"command": "python curve.py 3 200 critlab-checkpoint 2"}','{"host": "vm", "device": "cpu", "threads": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0"}, "environment": "e5a471e5743e2412", "packages": ["six==1.17.0"]}','{}',200,'[{"step": 200, "state": {"path": "1-200-checkpoint-dir-f3192213.tar", "crc32": 3925823021}, "segments": [], "policies": {}, "public": {"path": "1-200-checkpoint-dir-f3192213.tar", "crc32": 3925823021}}]','began at 0
','k5f1edc59804','final',NULL,'[]',NULL,'admin','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,0,'',0,0,'','h97af9a25858
high
toy','high','toy',3.99916172027587890625e-02,NULL,NULL,NULL,10339,10240,0,NULL,'e42c9ce3e966ee00',NULL,1,NULL,NULL,'13916ca8ea787832',8,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(9,'gcc0c6c8eec0','a2bb5a60d8cc',0,'PPO','Halved',0,NULL,'[]','{"algo": "ppo", "variant": "vanilla", "env": "Halved", "task": {"env": "CartPole-v1", "wrappers": ["task.py:Halved"], "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6"}, "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.0003, "critic_lr": 0.0003, "rollout_steps": 64, "epochs": 2, "gae_lambda": 0.95, "clip_range": 0.2, "value_coef": 0.5, "max_grad_norm": 0.5, "device": "auto", "tags": []}',3,NULL,'fc4d3157a5531e12412d4e75a430b4ea','auto','succeeded',200,200,1,0,'vm-6154',30.0,1.79862124286301612854e+09,NULL,1.79862116195301270484e+09,1.79862120011599206917e+09,1.7986212128910183906e+09,4,4.5,7.74290180802789450341e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "system/cpu_cores", "system/memory_gib", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 4, "action_size": 2, "hidden": [8], "parameters": {"actor": 58, "critics": 49}, "discrete_actions": true}','{"host": "vm", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "torch", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 4046831795}, "best": {"path": "1-200-best.safetensors", "crc32": 4002813708}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 3254010892}, "segments": [{"start": 136, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 30384931}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 4046831795}, "best": {"path": "1-200-best.safetensors", "crc32": 4002813708}}, "public": null}]','','c5e8a6c73ad4','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','gcc0c6c8eec0
ppo
halved','ppo','halved',1.27750263214111328127e+01,NULL,'50a95717bfa293729593ac23db8290e3',NULL,10336,6800,0,NULL,'9dfb6c111c31473d','7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1,'CartPole-v1',NULL,'5feea353ee16eeb0',27,0,0,0,0,NULL,'[]');
INSERT INTO "runs" VALUES(10,'fd4185546001','j3ef95400035',1,'Logged','Toy',0,NULL,'[]','{"lr": 0.1}',3,NULL,NULL,'auto','succeeded',100,NULL,1,0,NULL,30.0,1.79862124418600225449e+09,NULL,1.79862121406401538853e+09,1.79862121407198166851e+09,1.79862121432199025157e+09,4,1.5,NULL,NULL,'[]','["eval/return"]','{}','{}','{}',NULL,'[]','','hb4cd620a35d','final',NULL,'[]',NULL,'admin',NULL,0,0,'',0,0,'','fd4185546001
logged
toy','logged','toy',2.5000858306884765625e-01,NULL,NULL,NULL,85,0,0,NULL,'bd6031d12d66c5f6',NULL,0,NULL,NULL,NULL,0,0,0,0,0,NULL,'[]');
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
INSERT INTO "settings" VALUES('56e057c1f29e585b','code',NULL,'7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('56e057c1f29e585b','command',NULL,'python curve.py {seed} {total_steps} {checkpoint_dir} 1',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('56e057c1f29e585b','device',NULL,'auto',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('56e057c1f29e585b','method',NULL,'low',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('e42c9ce3e966ee00','code',NULL,'7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('e42c9ce3e966ee00','command',NULL,'python curve.py {seed} {total_steps} {checkpoint_dir} 2',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('e42c9ce3e966ee00','device',NULL,'auto',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('e42c9ce3e966ee00','method',NULL,'high',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('e42c9ce3e966ee00','requirements',NULL,'["six"]',1.79862116149101543423e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','actor_lr',0.0003,'0.0003',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','algo',NULL,'ppo',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','batch_size',16.0,'16',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','clip_range',0.2,'0.2',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','critic_lr',0.0003,'0.0003',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','device',NULL,'auto',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','epochs',2.0,'2',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','eval_episodes',1.0,'1',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','eval_every',100.0,'100',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','gae_lambda',0.95,'0.95',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','gamma',0.99,'0.99',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','hidden',NULL,'[8]',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','max_grad_norm',0.5,'0.5',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','reward_delay',1.0,'1',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','rollout_steps',64.0,'64',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','task.code',NULL,'7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','task.env',NULL,'cartpole-v1',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','task.wrappers',NULL,'["task.py:halved"]',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','value_coef',0.5,'0.5',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('9dfb6c111c31473d','variant',NULL,'vanilla',1.7986211619129805565e+09);
INSERT INTO "settings" VALUES('bd6031d12d66c5f6','lr',0.1,'0.1',1.79862121391201472278e+09);
CREATE TABLE snapshots (
	hash TEXT NOT NULL, 
	manifest JSON NOT NULL, 
	created_at DOUBLE NOT NULL, owner TEXT, released BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "snapshots" VALUES('7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6','{"commit": null, "diff": "", "untracked": [], "files": {"curve.py": 466, "task.py": 114}, "executables": [], "classes": {"task.py": {"Halved": null}}, "unreadable": {}}',1.79862116120801568026e+09,'admin',1);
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
INSERT INTO "studies" VALUES(1,'j1deda02bc7d','scripts','{"name": "scripts", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "methods": [{"code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "method": "Low", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 1"}, {"code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "method": "High", "command": "python curve.py {seed} {total_steps} {checkpoint_dir} 2", "requirements": ["six"]}], "envs": ["Toy"], "seeds": [0, 1, 2, 3], "base": {"total_steps": 200}, "grid": {}, "objective": {"metric": "eval/return", "score": "auc"}}',1.79862116132400774951e+09,'admin',2,NULL,0,'0 0 None','*Frozen*',0,0,'scripts','scripts
*frozen*','[]',0,0,0,'{"metric": "eval/return", "score": "auc"}','{"band": "se"}');
INSERT INTO "studies" VALUES(2,'a2bb5a60d8cc','task','{"name": "task", "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "methods": [{"method": "PPO", "rollout_steps": 64, "epochs": 2}], "envs": [{"env": "CartPole-v1", "wrappers": ["task.py:Halved"], "code": "7ea3a54667113dba57b7f6b9a9e8712847545cfa812f46c6a7001b05e07e39c6", "name": "Halved"}], "seeds": [0], "base": {"total_steps": 200, "eval_every": 100, "eval_episodes": 1, "hidden": [8], "batch_size": 16}, "grid": {}}',1.79862116178198146818e+09,'admin',2,NULL,0,'0 0 None','',0,0,'task','task','[]',0,0,0,NULL,NULL);
INSERT INTO "studies" VALUES(3,'j3ef95400035','outside',NULL,1.79862121388799548141e+09,'admin',2,NULL,0,NULL,'',0,0,'outside','outside','[]',0,0,0,NULL,NULL);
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
INSERT INTO "workers" VALUES('vm-6154','vm','0.3.0',3,1,'[]','["Acrobot-v1", "Ant-v4", "Ant-v5", "Blackjack-v1", "CartPole-v0", "CartPole-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", "FrozenLake-v1", "FrozenLake8x8-v1", "HalfCheetah-v4", "HalfCheetah-v5", "Hopper-v4", "Hopper-v5", "Humanoid-v4", "Humanoid-v5", "HumanoidStandup-v4", "HumanoidStandup-v5", "InvertedDoublePendulum-v4", "InvertedDoublePendulum-v5", "InvertedPendulum-v4", "InvertedPendulum-v5", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1", "Pusher-v5", "Reacher-v4", "Reacher-v5", "Swimmer-v4", "Swimmer-v5", "Taxi-v4", "Walker2d-v4", "Walker2d-v5", "critlab/RllabAnt-v0", "critlab/RllabHalfCheetah-v0", "critlab/Torcs-v0", "phys2d/CartPole-v0", "phys2d/CartPole-v1", "phys2d/Pendulum-v0", "tabular/Blackjack-v0", "tabular/CliffWalking-v0"]','{"BipedalWalker-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "BipedalWalkerHardcore-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "CarRacing-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "LunarLander-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`.", "LunarLanderContinuous-v3": "It needs Box2D: install it there, or give the task `requirements: [\"gymnasium[box2d]\"]`."}',NULL,1.79862123126299667356e+09,1.79862123126299667356e+09,1,'{"python": "3.11.7", "critlab": "0.3.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0", "everything": "57cc6035b487cccf"}',0,NULL,NULL,1.79862116793901920318e+09,'{"cpus": 1, "gpus": 0, "mebibytes": 24105, "seconds": null, "takes_runs": false}',NULL,0,NULL,NULL);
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
