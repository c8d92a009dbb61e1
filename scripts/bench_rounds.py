"""How the benchmark samples the commands that it compares."""
import random
import statistics
from typing import Callable, TypeVar

Name = TypeVar("Name")


def median_seconds(commands: dict[Name, list[str]], measure: Callable[[list[str]], float], rounds: int) -> dict[Name, float]:
    """In shuffled rounds, so that a slow spell of the machine falls on every command alike."""
    samples: dict[Name, list[float]] = {name: [] for name in commands}
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(commands), len(commands)):
            samples[name].append(measure(commands[name]))
    return {name: statistics.median(seconds) for name, seconds in samples.items()}
