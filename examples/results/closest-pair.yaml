# The closest pair of figures-1-to-4, settled as its README.md planned. The seeds are fresh, since the
# pair was chosen by seeds 0 to 4. DDPG rose there from 70 to 8,929, and the margin is a tenth of that.
name: closest-pair
objective: {score: auc}
methods: [DDPG, DDPG-MC]
envs: [InvertedDoublePendulum-v5]
seeds: [5, 6, 7, 8, 9]
base: {total_steps: 30_000, warmup_steps: 1000, preset: paper}
settle: {max_seeds: 20, margin: 886}
