"""The agent of a commit, which runs in a private checkout in the way that the commit itself says."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from evalsvc.contract.answer import Json
from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.listener import Listener
from evalsvc.refusal import Refusal
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.agents import Agent
from evalsvc.trying.code import history, isolation
from evalsvc.trying.code.checkout import checked_out
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Call, Command, Place, ending_of
from evalsvc.trying.config import Config


@dataclass(frozen=True)
class Recipe:
    command: Command | Adapter
    setup: str | None


@dataclass(kw_only=True)
class Checkouts:
    """Each is made when it is first needed, and lasts until `held` is closed."""

    tree: WorkTree
    recipe: Recipe  # the work tree's
    given_setup: str | None
    base: str | None
    share: Sequence[str]
    exporting: Json
    here: Place
    work_folder: Path
    listener: Listener
    held: ExitStack
    _places: dict[str, Place] = field(default_factory=dict)
    _recipes: dict[str, Recipe | None] = field(default_factory=dict)

    def agent_at(self, commit: str, code: str | None = None, command: str | None = None) -> Agent:
        """`code` is what a run of that commit already has, perhaps from other `paths`, and `command` likewise."""
        code = code or self.tree.code_at(commit)
        common: Json = {"exporting": self.exporting, "here": self.here, "subfolder": self.tree.subfolder}
        agents = [
            _InCheckout(
                command=each.command, recipe=each, checkouts=self, commit=commit, revision=commit, code=code, **common
            )
            for each in self._recipes_for(commit)
        ]
        return next((each for each in agents if each.identity == command), agents[0])

    def agent_of(self, combination: str, start: str) -> Agent:
        """For a commit that a screen made on `start`. It runs as the work tree does, unless it edits the command."""
        own = self.recipe_of(combination)
        recipe = own if own and own != self.recipe_of(start) else self.recipe
        common: Json = {"exporting": self.exporting, "here": self.here, "subfolder": self.tree.subfolder}
        code = self.tree.code_at(combination)
        return _InCheckout(
            command=recipe.command, recipe=recipe, checkouts=self, revision=combination, code=code, **common
        )

    def recipe_of(self, commit: str) -> Recipe | None:
        """None if the commit does not say how its agent runs."""
        if commit not in self._recipes:
            assert self.tree.git
            config, recipe = Config.at(self.tree.git, commit), None
            if config and (command := config.runnable(self.recipe.command.timeout)):
                recipe = Recipe(command, self.given_setup or config.values.get("setup"))
            self._recipes[commit] = recipe
        return self._recipes[commit]

    def _recipes_for(self, commit: str) -> list[Recipe]:
        """A commit from before the file runs as the main line's first file says, or else as the work tree does."""
        if own := self.recipe_of(commit):
            return [own]
        first = self.base and history.first_with_config(self.tree, commit, self.base)
        return [*filter(None, [self.recipe_of(first) if first else None]), self.recipe]

    def has_made(self, commit: str) -> bool:
        return commit in self._places

    def place_of(self, commit: str, recipe: Recipe) -> Place:
        if commit not in self._places:
            self._places[commit] = self.held.enter_context(self._made(commit, recipe))
        return self._places[commit]

    @contextmanager
    def _made(self, commit: str, recipe: Recipe) -> Iterator[Place]:
        tree, line, here = self.tree, recipe.command.line, self.here
        with checked_out(tree, commit, self.share, self.work_folder) as root:
            (folder := root / tree.subfolder).mkdir(parents=True, exist_ok=True)
            # A setup that only the work tree has yet must serve, or an older commit could never be run apart.
            if setup := recipe.setup or self.recipe.setup:
                variables = isolation.variables_for_setup(isolation.variables_for(tree, root, here.variables))
                call = Call({}, prints_to=self.listener.prints_to)
                if exit_code := Command(setup, recipe.command.timeout).run(Place(variables, folder), call):
                    detail = f"The setup of {commit[:SHORT_COMMIT]} {ending_of(exit_code)}. See its output."
                    raise Refusal.impossible("command_failed", detail)
                isolation.refuse_the_checkout(tree, self.recipe.command.line, root, here.variables)
            variables = isolation.variables_for(tree, root, here.variables)
            isolation.refuse_the_working_copy(tree, line, root, folder, variables, self.share)
            yield Place(variables, folder)


@dataclass(kw_only=True)
class _InCheckout(Agent):
    checkouts: Checkouts
    recipe: Recipe
    revision: str  # what is checked out, which a run records as its `commit` only if a branch has it

    def prepare(self) -> Place:
        if self.commit and not self.checkouts.has_made(self.commit):
            self.checkouts.listener.note(f"Checking out {self.commit[:SHORT_COMMIT]}.")
        return self.checkouts.place_of(self.revision, self.recipe)
