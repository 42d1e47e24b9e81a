"""PPO and PPO-LIRPG."""
