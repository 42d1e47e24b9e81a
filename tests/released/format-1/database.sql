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
INSERT INTO "chunks" VALUES('haa6fd6755ec','eval/return',9223372036854775807,X'000000000000000000000000000000006400000000000000000000000000F03F');
INSERT INTO "chunks" VALUES('hb95c951284e','eval/return',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000000040');
INSERT INTO "chunks" VALUES('h549296d8ac3','eval/return',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000000840');
INSERT INTO "chunks" VALUES('g55174a57e51','eval/return',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000001440');
INSERT INTO "chunks" VALUES('hca682f7c507','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('hca682f7c507','eval/return',9223372036854775807,X'0000000000000000CE7D0105B6369AC06400000000000000B43FBFCE9AA98DC0C80000000000000096AA32852FF88BC0');
INSERT INTO "chunks" VALUES('hca682f7c507','time/seconds',9223372036854775807,X'000000000000000000001885045C813F640000000000000000D0F3A78D4AE03FC80000000000000000D0E5C16E5CF03F');
INSERT INTO "chunks" VALUES('hca682f7c507','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E06240');
INSERT INTO "chunks" VALUES('hca682f7c507','train/return',9223372036854775807,X'C800000000000000C77900B2499F97C0');
INSERT INTO "chunks" VALUES('hca682f7c507','loss/critic',9223372036854775807,X'C800000000000000D4F5E9FAB4AF4B40');
INSERT INTO "chunks" VALUES('hca682f7c507','loss/actor',9223372036854775807,X'C800000000000000D4063A6D80E5BF3F');
INSERT INTO "chunks" VALUES('hca682f7c507','meta/influence',9223372036854775807,X'C80000000000000089888888E8258D45');
INSERT INTO "chunks" VALUES('hca682f7c507','meta/alignment',9223372036854775807,X'C80000000000000052B81E859B01D03F');
INSERT INTO "chunks" VALUES('hca682f7c507','meta/weight_norm',9223372036854775807,X'C8000000000000009D36D069FBE12040');
INSERT INTO "chunks" VALUES('hca682f7c507','meta/aux_loss',9223372036854775807,X'C8000000000000009A999999493DD23F');
INSERT INTO "chunks" VALUES('hca682f7c507','meta/loss',9223372036854775807,X'C800000000000000777777777753E1BE');
INSERT INTO "chunks" VALUES('hca682f7c507','time/steps_per_second',9223372036854775807,X'C80000000000000059DF77D768426A40');
INSERT INTO "chunks" VALUES('e429520b4b6c','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C8000000000000000000000000006940');
INSERT INTO "chunks" VALUES('e429520b4b6c','eval/return',9223372036854775807,X'0000000000000000C984EB7BC6DC97C0640000000000000074D32904EFD194C0C8000000000000001698A366C21E94C0');
INSERT INTO "chunks" VALUES('e429520b4b6c','time/seconds',9223372036854775807,X'000000000000000000008C1F8C6D8C3F640000000000000000C06AA26C7DDB3FC80000000000000000A82AF662BBF13F');
INSERT INTO "chunks" VALUES('e429520b4b6c','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E06240');
INSERT INTO "chunks" VALUES('e429520b4b6c','train/return',9223372036854775807,X'C8000000000000003EDB373930B496C0');
INSERT INTO "chunks" VALUES('e429520b4b6c','loss/critic',9223372036854775807,X'C800000000000000F6E9FA74BDCE4C40');
INSERT INTO "chunks" VALUES('e429520b4b6c','loss/actor',9223372036854775807,X'C800000000000000713D0AD76B1AF93F');
INSERT INTO "chunks" VALUES('e429520b4b6c','time/steps_per_second',9223372036854775807,X'C800000000000000EAB93BE829346840');
INSERT INTO "chunks" VALUES('f3725d09f7c6','train/return',9223372036854775807,X'C800000000000000306D5E38A89B97C0');
INSERT INTO "chunks" VALUES('f3725d09f7c6','eval/length',9223372036854775807,X'0000000000000000000000000000694064000000000000000000000000006940C80000000000000000000000000069402C010000000000000000000000006940');
INSERT INTO "chunks" VALUES('f3725d09f7c6','eval/return',9223372036854775807,X'0000000000000000CE7D0105B6369AC0640000000000000001BDB271A5A18DC0C80000000000000062D6470013138DC02C010000000000000EE88AC464098DC0');
INSERT INTO "chunks" VALUES('f3725d09f7c6','loss/actor',9223372036854775807,X'C800000000000000DEDDDDDD3DA1BF3F2C01000000000000EC51B81E95C3DB3F');
INSERT INTO "chunks" VALUES('f3725d09f7c6','loss/critic',9223372036854775807,X'C800000000000000F6E9FA745D994B402C01000000000000F4637A18F8464940');
INSERT INTO "chunks" VALUES('f3725d09f7c6','time/seconds',9223372036854775807,X'00000000000000000000284520CE733F640000000000000000C0494F42FDC73FC80000000000000000509F9AEE0CE03F2C0100000000000000D82DB78B73F43F');
INSERT INTO "chunks" VALUES('f3725d09f7c6','time/steps_per_second',9223372036854775807,X'C800000000000000B3BCC2C0F62A7A402C01000000000000C2D94240FCA16040');
INSERT INTO "chunks" VALUES('f3725d09f7c6','time/updates',9223372036854775807,X'0000000000000000000000000000000064000000000000000000000000804940C8000000000000000000000000E062402C010000000000000000000000606F40');
INSERT INTO "chunks" VALUES('fd663e238596','time/seconds',9223372036854775807,X'00000000000000000000FCE3116A833F');
INSERT INTO "chunks" VALUES('fd663e238596','time/updates',9223372036854775807,X'00000000000000000000000000000000');
INSERT INTO "chunks" VALUES('fd663e238596','eval/return',9223372036854775807,X'0000000000000000CE7D0105B6369AC0');
INSERT INTO "chunks" VALUES('fd663e238596','eval/length',9223372036854775807,X'00000000000000000000000000006940');
INSERT INTO "chunks" VALUES('fd663e238596','train/return',9223372036854775807,X'C800000000000000C77900B2499F97C0');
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
INSERT INTO "runs" VALUES(1,'f3725d09f7c6','b7aba1af41b5',0,'TD3','Pendulum-v1',0,NULL,'[]','{"algo": "td3", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 300, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "device": "auto", "tags": []}',1,'4514ec1db9b7b5584c0679f53fa39494','5f3c289a326a1d8e59fbc97f65e616f6','auto','succeeded',300,300,2,0,'node-22578',30.0,1.79835261594400143622e+09,NULL,1.79835251648599958422e+09,1.79835253681298637383e+09,1.79835258595599079131e+09,7,-9.2917420300026583391e+02,1.33062042360847101465e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 41, "critics": 98}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "2-300-final.safetensors", "crc32": 335043694}, "best": {"path": "2-300-best.safetensors", "crc32": 335043694}}',300,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 3576583959}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 1859719798}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 3218641888}, "best": {"path": "1-200-best.safetensors", "crc32": 3218641888}}}, {"step": 300, "state": {"path": "2-300-state.safetensors", "crc32": 1792675276}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 1859719798}}, {"start": 200, "stop": 300, "file": {"path": "2-300-replay.safetensors", "crc32": 1127533107}}], "policies": {"final": {"path": "2-300-final.safetensors", "crc32": 335043694}, "best": {"path": "2-300-best.safetensors", "crc32": 335043694}}}]','');
INSERT INTO "runs" VALUES(2,'hca682f7c507','b7aba1af41b5',0,'TD3-MC','Pendulum-v1',0,NULL,'[]','{"algo": "td3", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": []}',1,'04434981ab399d4ba1c62a557d1d447c','b483ece95464c32fd7284e209d05bbac','auto','succeeded',200,200,1,0,'node-22578',30.0,1.79835258684800148015e+09,NULL,1.79835251648599958422e+09,1.798352546531018734e+09,1.79835255685600781442e+09,4,-8.95023203273611898077e+02,2.10075298055768854509e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "meta/alignment", "meta/aux_loss", "meta/influence", "meta/loss", "meta/weight_norm", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 41, "critics": 98, "meta_critic": 11101}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 3838984606}, "best": {"path": "1-200-best.safetensors", "crc32": 3838984606}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 856807395}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 2197514355}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 3838984606}, "best": {"path": "1-200-best.safetensors", "crc32": 3838984606}}}]','');
INSERT INTO "runs" VALUES(3,'e429520b4b6c','b7aba1af41b5',0,'TD3','Pendulum-v1',1,NULL,'[]','{"algo": "td3", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 1, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "device": "auto", "tags": []}',1,'681d875a3043a35135572da4239d8a24','e761f3eac423ae9b81368064e88e58d4','auto','succeeded',200,200,1,0,'node-22578',30.0,1.79835260133599376683e+09,NULL,1.79835251648599958422e+09,1.79835255709000372886e+09,1.79835257134601163861e+09,4,-1.28768984466186293502e+03,1.93630115620281969763e+02,NULL,'[]','["eval/length", "eval/return", "loss/actor", "loss/critic", "time/seconds", "time/steps_per_second", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 41, "critics": 98}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-200-final.safetensors", "crc32": 2131208942}, "best": {"path": "1-200-best.safetensors", "crc32": 2131208942}}',200,'[{"step": 200, "state": {"path": "1-200-state.safetensors", "crc32": 1770601380}, "segments": [{"start": 0, "stop": 200, "file": {"path": "1-200-replay.safetensors", "crc32": 72507635}}], "policies": {"final": {"path": "1-200-final.safetensors", "crc32": 2131208942}, "best": {"path": "1-200-best.safetensors", "crc32": 2131208942}}}]','');
INSERT INTO "runs" VALUES(4,'d05225ef2d81','k01797268858',0,'TD3','Pendulum-v1',0,NULL,'[]','{"algo": "td3", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "device": "auto", "tags": []}',1,'4514ec1db9b7b5584c0679f53fa39494','e761f3eac423ae9b81368064e88e58d4','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251690699911113e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(5,'c6559d2ccceb','k01797268858',0,'TD3-MC','Pendulum-v1',0,NULL,'[]','{"algo": "td3", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": []}',1,'04434981ab399d4ba1c62a557d1d447c','b483ece95464c32fd7284e209d05bbac','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251690699911113e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(6,'cb59bbce1583','k01797268858',0,'TD3','Pendulum-v1',1,NULL,'[]','{"algo": "td3", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 1, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "device": "auto", "tags": []}',1,'681d875a3043a35135572da4239d8a24','e761f3eac423ae9b81368064e88e58d4','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251690699911113e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(7,'ac1f743bfa66','k01797268858',0,'TD3-MC','Pendulum-v1',1,NULL,'[]','{"algo": "td3", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 1, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "tags": []}',1,'d09d0edb36d199a6c010fe8a6d5a9f68','b483ece95464c32fd7284e209d05bbac','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251690699911113e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(8,'ad7c806978fd','k01797268858',0,'SAC','Pendulum-v1',0,NULL,'[]','{"algo": "sac", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "device": "auto", "tags": []}',1,'7f7b55e75f6f843de96e4b5757352791','16c6fa62eb52086b21c14e8746326509','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251703498077394e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(9,'e7cbf456cad1','k01797268858',0,'SAC','Pendulum-v1',1,NULL,'[]','{"algo": "sac", "variant": "vanilla", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 1, "total_steps": 200, "eval_every": 100, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.0003, "tau": 0.005, "buffer_size": 1000000, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "alpha": "auto", "alpha_lr": 0.0003, "device": "auto", "tags": []}',1,'dc5f0e7c958c6007628cd1353c35d366','16c6fa62eb52086b21c14e8746326509','auto','cancelled',0,200,0,0,NULL,NULL,NULL,NULL,1.79835251703498077394e+09,NULL,1.79835251749400043489e+09,1,NULL,NULL,NULL,'[]','[]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(10,'haa6fd6755ec','ge3eb14cf5ff',1,'Mine','Task',0,NULL,'[]','{"variant": "small"}',1,NULL,NULL,'auto','succeeded',100,NULL,1,0,NULL,3600.0,1.79835611769601106638e+09,NULL,1.79835251756601786615e+09,1.79835251758798503871e+09,1.79835251773399114609e+09,3,1.0,NULL,NULL,'[]','["eval/return"]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(11,'hb95c951284e','ge3eb14cf5ff',1,'Mine','Task',1,NULL,'[]','{"variant": "large"}',1,NULL,NULL,'auto','succeeded',100,NULL,1,0,NULL,3600.0,1.79835611785798978805e+09,NULL,1.79835251778299522401e+09,1.79835251778299522401e+09,1.7983525178929924965e+09,3,2.0,NULL,NULL,'[]','["eval/return"]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(12,'h549296d8ac3','ge3eb14cf5ff',1,'Mine','Task',2,NULL,'[]','{"variant": "small"}',1,NULL,NULL,'auto','succeeded',100,NULL,1,0,NULL,3600.0,1.7983561179769992828e+09,NULL,1.79835251792900109287e+09,1.79835251792900109287e+09,1.79835251803698682781e+09,3,3.0,NULL,NULL,'[]','["eval/return"]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(13,'g55174a57e51','ge3eb14cf5ff',1,'Mine','Task',0,NULL,'[]','{"variant": "small"}',1,NULL,NULL,'auto','succeeded',100,NULL,1,0,NULL,3600.0,1.79835611811701059341e+09,NULL,1.79835251807601308824e+09,1.79835251807601308824e+09,1.79835251815398478505e+09,3,5.0,NULL,NULL,'[]','["eval/return"]','{}','{}','{}',NULL,'[]','');
INSERT INTO "runs" VALUES(14,'fd663e238596',NULL,0,'TD3-MC','Pendulum-v1',0,'cancelled','[]','{"algo": "td3", "variant": "mc", "env": "Pendulum-v1", "env_kwargs": {}, "seed": 0, "total_steps": 2000, "eval_every": 250, "eval_episodes": 1, "gamma": 0.99, "reward_delay": 1, "hidden": [8], "batch_size": 16, "actor_lr": 0.03, "critic_lr": 0.001, "tau": 0.005, "buffer_size": 300, "warmup_steps": 50, "learning_starts": 50, "updates_per_step": 1.0, "exploration_noise": 0.1, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2, "meta_lr": 0.001, "meta_input": "features", "meta_loss": "clip", "meta_weight_decay": 0.0, "device": "auto", "name": "cancelled", "tags": []}',1,'fba7516a0e5fd4acfd989eb02c90ed9d','10ae6827fdc2add12703376b8a1e1801','auto','cancelled',204,2000,1,0,'node-22578',30.0,1.79835263219199204443e+09,1.79835260169000339504e+09,1.79835258615100097661e+09,1.79835258635099983219e+09,1.79835260220301604273e+09,6,-1.67767775347071028584e+03,NULL,NULL,'[]','["eval/length", "eval/return", "time/seconds", "time/updates", "train/return"]','{"observation_size": 3, "action_size": 1, "hidden": [8], "parameters": {"actor": 41, "critics": 98, "meta_critic": 11101}, "updates_per_step": 1.0}','{"host": "node", "device": "cpu", "processor": "x86_64, AVX512", "threads": 1, "products": "sparse", "pack": 1, "versions": {"python": "3.11.7", "critlab": "0.1.0", "torch": "2.13.0+cpu", "numpy": "2.4.6", "gymnasium": "1.4.0", "mujoco": "4.2.0"}}','{"final": {"path": "1-204-final.safetensors", "crc32": 1913081853}, "best": {"path": "1-204-best.safetensors", "crc32": 1913081853}}',204,'[{"step": 204, "state": {"path": "1-204-state.safetensors", "crc32": 3947302862}, "segments": [{"start": 0, "stop": 204, "file": {"path": "1-204-replay.safetensors", "crc32": 1442089745}}], "policies": {"final": {"path": "1-204-final.safetensors", "crc32": 1913081853}, "best": {"path": "1-204-best.safetensors", "crc32": 1913081853}}}]','');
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
INSERT INTO "studies" VALUES(1,'b7aba1af41b5','grown','{"name": "grown", "methods": ["TD3", "TD3-MC"], "envs": ["Pendulum-v1"], "seeds": [0, 1], "base": {"total_steps": "2e2", "eval_every": 100, "eval_episodes": 1, "hidden": [8], "batch_size": 16, "warmup_steps": 50, "learning_starts": 50, "actor_lr": 0.03}, "grid": {}}',1.79835251645699143408e+09);
INSERT INTO "studies" VALUES(2,'k01797268858','two specs','{"name": "two specs", "methods": ["SAC"], "envs": ["Pendulum-v1"], "seeds": [0, 1], "base": {"total_steps": "2e2", "eval_every": 100, "eval_episodes": 1, "hidden": [8], "batch_size": 16, "warmup_steps": 50, "learning_starts": 50, "actor_lr": 0.03}, "grid": {}}',1.79835251686901903154e+09);
INSERT INTO "studies" VALUES(3,'ge3eb14cf5ff','outside',NULL,1.79835251756400609011e+09);
CREATE TABLE tags (
	run_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (run_id, tag), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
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
CREATE INDEX ix_requests_created_at ON requests (created_at);
CREATE INDEX ix_runs_queue ON runs (status, number);
CREATE INDEX ix_runs_study_id ON runs (study_id);
CREATE INDEX ix_tags_tag ON tags (tag);
COMMIT;
