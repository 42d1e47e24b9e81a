algo: td3
variant: mc
env: HalfCheetah-v5
total_steps: 30_000
