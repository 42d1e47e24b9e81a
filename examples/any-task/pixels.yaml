# SAC from 32×32 pictures of the toy task.
name: sac-from-pixels
code: .
methods:
  - {method: PixelSAC, agent: "pixel_sac.py:PixelSAC"}
envs:
  - {env: "point.py:Point", name: Point-pixels, wrappers: ["point.py:Pixels"]}
seeds: 3
base: {total_steps: 4000, warmup_steps: 1000, eval_every: 500, hidden: [64, 64], batch_size: 64}
