"""Random choices that can be simplified one at a time.

A choice is a hash of the seed and of its place in the tree of generator calls, so changing one part of a query leaves
the other parts as they were. Generators list the simplest option first, and shrinking forces choices to that option.
"""
import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

Place = tuple[int, ...]
T = TypeVar("T")
P = ParamSpec("P")


class Dice:
    def __init__(self, seed: str, simplified: frozenset[Place] = frozenset()) -> None:
        self.seed = seed
        self.simplified = simplified
        self.simplifiable: set[Place] = set()
        self.place = [0]

    def below(self, limit: int) -> int:
        self.place[-1] += 1
        path = [tuple(self.place[:n + 1]) for n in range(len(self.place))]
        if not self.simplified.isdisjoint(path):
            return 0
        value = int.from_bytes(hashlib.md5(f"{self.seed}{self.place}".encode()).digest(), "big") % limit
        if value:
            self.simplifiable.update(path)
        return value

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, *options: tuple[int, T]) -> T:
        return self.pick([option for weight, option in options for _ in range(weight)])

    def sample(self, options: Sequence[T], count: int) -> list[T]:
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in range(min(count, len(left)))]


D = TypeVar("D", bound=Dice)


def part(method: Callable[Concatenate[D, P], T]) -> Callable[Concatenate[D, P], T]:
    """Gives the choices of a generator method a subtree of their own."""
    @functools.wraps(method)
    def in_subtree(dice: D, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        dice.place[-1] += 1
        dice.place.append(0)
        result = method(dice, *arguments, **keywords)
        dice.place.pop()
        return result
    return in_subtree
