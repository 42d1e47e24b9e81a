"""What a metric's name says of it: a return of evaluation, of training, or of either."""

import functools
import re

EVALUATION, TRAINING = "eval/return", "train/return"

_MEAN = "(average|avg|mean|total|cumulative|sum)"
_RETURN = "(return|reward|rew|ret|score)s?"
_PLAIN = rf"{_MEAN}?(episod(e|ic)|ep)?{_MEAN}?{_RETURN}{_MEAN}?"
_OF_EVALUATION = re.compile(
    rf"(metrics)?{_MEAN}?(eval|test)[a-z]*(return|reward|rew|epret|score)s?(mean|avg|average)?"
    rf"|{_PLAIN}(eval|evaluation|test)"
)
# What trainers call the return of their own, exploring episodes.
_OF_A_TRAINER = re.compile(
    "(rollout)?eprewmean"  # Stable-Baselines3, and OpenAI's baselines
    "|averageepret"  # Spinning Up
    "|(charts)?episodicreturn"  # CleanRL
    "|(envrunners|samplerresults)?episode(reward|return)mean"  # RLlib
)
# These could be anyone's if they were punctuated otherwise.
_TRAINERS_TAGS = {
    "episode/score",  # Dreamer
    "environment/cumulative reward",  # ML-Agents
    "metrics/epret",  # OmniSafe
    "reward / total reward (mean)",  # skrl
    "rewards/step",  # rl_games, which logs the same by iteration and by time too
    "rewards/frame",
}
_OF_TRAINING = re.compile(
    rf"{_MEAN}?(train|rollout|expl|collect)[a-z]*(return|reward|rew|epret|score)s?(mean|avg)?"
    rf"|{_PLAIN}train(ing)?"
)
_UNQUALIFIED = re.compile(rf"{_PLAIN}|value|ys")
_NO_RETURN = re.compile("std|max|min(?!g)|var|best|normali[sz]ed|discounted|loss")
_EVALUATION_WORD = re.compile(r"eval\w*|test(ing|s)?|val|valid(ation)?")
_TRAINING_WORD = re.compile(r"train(ing)?|rollouts?|expl|explor\w+|collect(or|ion)?")


@functools.lru_cache(1024)  # an import asks about the same few names for each of its files
def letters(name: str) -> str:
    """A name without its case and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def known_name(name: str) -> str | None:
    """`eval/return` or `train/return` for a usual name of either, and None for any other."""
    if _NO_RETURN.search(letters(name)):
        return None
    if _OF_EVALUATION.fullmatch(letters(name)):
        return EVALUATION
    if is_a_trainers(name) or (_OF_TRAINING.fullmatch(letters(name)) and not _of_evaluation(name)):
        return TRAINING
    return None


def stored_name(score: str) -> str:
    """The name under which a metric is stored when a user chooses it as the score."""
    says_training = any(map(_TRAINING_WORD.fullmatch, _words(score))) and not _of_evaluation(score)
    return TRAINING if says_training or known_name(score) == TRAINING else EVALUATION


def is_a_return(name: str) -> bool:
    return bool(known_name(name)) or (is_unqualified(name) and letters(name) not in ("value", "ys"))


def is_a_trainers(name: str) -> bool:
    """Whether a known trainer logs its training return under just this name."""
    return name.lower() in _TRAINERS_TAGS or bool(_OF_A_TRAINER.fullmatch(letters(name)))


def is_unqualified(name: str) -> bool:
    """Whether it names a return with no word on its kind, as `reward` and `charts/return` do."""
    group, _, last = name.rpartition("/")
    if _of_evaluation(group) or any(map(_TRAINING_WORD.fullmatch, _words(group))):
        return False
    if _NO_RETURN.search(letters(name)) or (group and letters(last) in ("value", "ys")):
        return False
    return bool(_UNQUALIFIED.fullmatch(letters(last)))


def _of_evaluation(name: str) -> bool:
    return any(map(_EVALUATION_WORD.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
