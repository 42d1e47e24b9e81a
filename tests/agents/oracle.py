"""Algorithms 1-3, line by line, with autograd and torch.optim. Slow, and plainly right."""

import torch
from torch.distributions import Normal
from torch.nn.functional import mse_loss, softplus


def parameters(network, row):
    pairs = zip(network.weights, network.biases, strict=True)
    return [tensor[row].clone().requires_grad_() for pair in pairs for tensor in pair]


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def features(network, x):
    for weight, bias in zip(network[:-2:2], network[1:-2:2], strict=True):
        x = torch.relu(x @ weight + bias)
    return x


def mlp(network, x):
    return features(network, x) @ network[-2] + network[-1]


def gradient(loss, network, **options):
    return torch.autograd.grad(loss, network, materialize_grads=True, retain_graph=True, **options)


def step(optimiser, gradients):
    for parameter, value in zip(optimiser.param_groups[0]["params"], gradients, strict=True):
        parameter.grad = value.detach()
    optimiser.step()


def soften(target, source, tau):
    with torch.no_grad():
        for old, new in zip(target, source, strict=True):
            old.copy_(tau * new + (1 - tau) * old)


class Oracle:
    """Starts from the weights of one seed of a learner."""

    def __init__(self, learner, member):
        self.spec = spec = learner.spec
        count = 1 if spec.algo == "ddpg" else 2
        rows = range(member * count, (member + 1) * count)
        self.phi, self.phi_target = (parameters(learner.actor, member) for _ in range(2))
        self.thetas = [parameters(learner.critics.network, row) for row in rows]
        self.theta_targets = [parameters(learner.critics.network, row) for row in rows]
        self.all_theta = [tensor for theta in self.thetas for tensor in theta]
        self.phi_adam = torch.optim.Adam(self.phi, spec.actor_lr)
        self.theta_adam = torch.optim.Adam(self.all_theta, spec.critic_lr)
        if spec.variant == "mc":
            self.omega = parameters(learner.meta_critic.network, member)
            decay = spec.meta_weight_decay
            self.omega_adam = torch.optim.Adam(self.omega, spec.meta_lr, weight_decay=decay)
        self.log_alpha = torch.zeros(1, dtype=torch.float64, requires_grad=True)
        if spec.alpha == "auto":
            self.alpha_adam = torch.optim.Adam([self.log_alpha], spec.alpha_lr)
        self.gradients, self.metrics = {}, {}

    @property
    def alpha(self):
        return self.log_alpha.exp().item() if self.spec.alpha == "auto" else self.spec.alpha

    def sample(self, phi, s, noise):
        mean, log_std = mlp(phi, s).chunk(2, -1)
        normal = Normal(mean, log_std.clamp(-20, 2).exp())
        u = mean + normal.scale * noise
        # 1 - tanh²u = 1 / cosh²u
        return u.tanh(), (normal.log_prob(u) + 2 * u.cosh().log()).sum(-1, keepdim=True)

    def q(self, thetas, s, a):
        return torch.stack([mlp(theta, torch.cat([s, a], -1)) for theta in thetas]).min(0).values

    def l_critic(self, phi, s, noise):
        if self.spec.algo != "sac":
            return -self.q(self.thetas[:1], s, mlp(phi, s).tanh()).mean()
        a, log_pi = self.sample(phi, s, noise)
        return (self.alpha * log_pi - self.q(self.thetas, s, a)).mean()

    def next_value(self, s2, noise):
        spec = self.spec
        if spec.algo == "sac":
            a2, log_pi = self.sample(self.phi, s2, noise)
            return self.q(self.theta_targets, s2, a2) - self.alpha * log_pi
        a2 = mlp(self.phi_target, s2).tanh()
        if spec.algo == "td3":
            c = spec.target_noise_clip
            a2 = (a2 + (spec.target_noise * noise).clamp(-c, c)).clamp(-1, 1)
        return self.q(self.theta_targets, s2, a2)

    def update(self, t, data, draws):
        spec = self.spec
        s, a, r, continues, _, s2 = (column[draws["batch"]] for column in data)
        y = (r + spec.gamma * continues * self.next_value(s2, draws.get("target_noise"))).detach()
        losses = [mse_loss(self.q([theta], s, a), y) for theta in self.thetas]
        self.gradients["critics"] = gradient(sum(losses), self.all_theta)
        self.metrics["loss/critic"] = sum(losses) / len(losses)
        step(self.theta_adam, self.gradients["critics"])
        if spec.algo == "td3" and t % spec.policy_delay:
            return

        self.metrics["loss/actor"] = self.l_critic(self.phi, s, draws.get("actor_noise"))
        g = gradient(self.metrics["loss/actor"], self.phi)
        if spec.variant == "mc":
            s_val = data.observation[draws["validation"]]
            g = self.meta_step(g, s, a, s_val, draws.get("validation_noise"))
        if spec.algo == "sac":
            self.metrics["sac/alpha"] = torch.tensor(self.alpha, dtype=torch.float64)
        if spec.alpha == "auto":
            log_pi = self.sample(self.phi, s, draws["actor_noise"])[1].detach()
            j_alpha = -(self.log_alpha * (log_pi - a.shape[1])).mean()
            step(self.alpha_adam, gradient(j_alpha, [self.log_alpha]))
        self.gradients["actor"] = g
        step(self.phi_adam, g)
        soften(self.phi_target, self.phi, spec.tau)
        for target, theta in zip(self.theta_targets, self.thetas, strict=True):
            soften(target, theta, spec.tau)

    def meta_step(self, g_critic, s, a, s_val, noise):
        spec, eta = self.spec, self.spec.actor_lr
        seen = features(self.phi, s)
        if spec.meta_input == "features_state_action":
            seen = torch.cat([seen, s, a], -1)
        l_aux = softplus(mlp(self.omega, seen)).mean()
        g_aux = gradient(l_aux, self.phi, create_graph=True)
        phi_old = [p.detach() - eta * g for p, g in zip(self.phi, g_critic, strict=True)]
        phi_new = [(p - eta * g).requires_grad_() for p, g in zip(phi_old, g_aux, strict=True)]
        l_new = self.l_critic(phi_new, s_val, noise)
        l_old = self.l_critic(phi_old, s_val, noise)
        l_meta = torch.tanh(l_new - l_old) if spec.meta_loss == "clip" else l_new
        self.gradients["meta_critic"] = gradient(l_meta, self.omega)
        v = flat(gradient(l_new, phi_new))
        step(self.omega_adam, self.gradients["meta_critic"])
        self.metrics |= {
            "meta/aux_loss": l_aux,
            "meta/loss": l_meta,
            "meta/influence": flat(g_aux).norm() / flat(g_critic).norm(),
            "meta/alignment": torch.cosine_similarity(flat(g_aux), v, 0, eps=0),
            "meta/weight_norm": flat(self.omega).norm(),
        }
        return [one + other for one, other in zip(g_critic, g_aux, strict=True)]
