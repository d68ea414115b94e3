"""A sheet of questions, from a YAML file. See docs/teaching.md."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from mdpsolve import limits
from mdpsolve.analysis.marking.iterations import pose
from mdpsolve.analysis.marking.marker import mark_form
from mdpsolve.analysis.marking.marks import Marks
from mdpsolve.analysis.marking.question import Question
from mdpsolve.analysis.repairs import checked
from mdpsolve.errors import InputError, MdpError
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.files import open_problem
from mdpsolve.readers.problem import SWEPT_REWARD, LoadedModel, Problem
from mdpsolve.readers.student.answers.blanks import Submission
from mdpsolve.readers.student.answers.forms import Form, read_form
from mdpsolve.readers.student.answers.markup import open_answers
from mdpsolve.readers.student.roster import fault_in_setting
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import NOTHING, Entries, Items, Node, Text, as_node, assignments

SHEET_KEYS = ("title", "text", "problem", "set", "questions")
# The options that every command has for changing a problem. The first few are short for `set`.
SETTINGS = ("gamma", "horizon", "notation", "r")
OWN_KEYS = ("text", "points", "problem", "set", *SETTINGS, "terminal", "fully_observed", "exact")
# Where a key is spelt as the command's option, and the function's keyword differs.
KEYWORDS = {"from": "episodes", "lambda": "lambda_", "iterations": "k"}


class Item(NamedTuple):
    """A question in its place on a sheet."""

    question: Question
    text: str
    points: Fraction | None
    problem: LoadedModel | None  # as the sheet states it
    changes: dict[str, Node]  # to the problem, for this question alone


@dataclass(eq=False, repr=False)
class QuestionSheet:
    path: str
    fields: dict[str, Node]
    problems: dict[tuple[object, ...], Problem]  # each is read once, for all versions of the sheet
    settings: Mapping[str, Node]  # of this version
    exact: bool = False

    @property
    def title(self) -> str:
        stem = os.path.splitext(os.path.basename(self.path))[0]
        return self.fields.get("title", as_node(stem, "title")).as_text("a title")

    @property
    def text(self) -> str:
        return self.fields["text"].as_text("text") if "text" in self.fields else ""

    @property
    def questions(self) -> list[Question]:
        return [item.question for item in self.items]

    @property
    def notes(self) -> list[str]:
        """What was repaired or assumed, which the teacher should know."""
        return [note for each in self.questions for note in (*each.model.notes, *each.notes)]

    def version(self, settings: Mapping[str, Any]) -> "QuestionSheet":
        """The same sheet with a student's own settings."""
        nodes = {name: as_node(value, f"{name} = {value}") for name, value in settings.items()}
        # Students who have the same settings share the work of solving their questions.
        same = tuple((name, getattr(node, "text", node)) for name, node in nodes.items())
        return self._versions.setdefault(same, replace(self, settings={**self.settings, **nodes}))

    @cached_property
    def _versions(self) -> dict[object, "QuestionSheet"]:
        return {(): self}

    def mark(self, form: str | os.PathLike[str]) -> Marks:
        """The marks of a filled form. A file that cannot be read is for review."""
        path, error = os.fspath(form), ""
        forms = self._forms
        try:
            submissions = read_form(open_answers(path), forms)
        except InputError as fault:
            submissions, error = [Submission([], {})] * len(forms), str(fault)
        marked = [
            replace(mark_form(item.question, submission), worth=item.points)
            for item, submission in zip(self.items, submissions, strict=True)
        ]
        return Marks(marked, submissions[0].notes, path, error=error)

    @cached_property
    def _forms(self) -> list[Form]:
        return [Form(each.blanks, each.words) for each in self.questions]

    @cached_property
    def items(self) -> list[Item]:
        nodes = self.fields["questions"].as_list("a list of questions")
        if not nodes:
            raise self.fields["questions"].error("a sheet needs at least one question")
        limits.require(len(nodes), limits.QUESTIONS, "questions")
        items, models = [], dict[object, LoadedModel]()
        for number, node in enumerate(nodes, 1):
            try:
                items.append(self._item(node.as_mapping("a question, such as {k: 2}"), models))
            except MdpError as error:
                _in_terms_of_keys(error, node, number)
                raise
        for name, value in self._shared_settings.items():
            if name != SWEPT_REWARD and (
                fault := fault_in_setting(name, [*self.problems.values()])
            ):
                raise value.error(fault.cause, fault.advice)
        return items

    def _item(self, node: Entries, models: dict[object, LoadedModel]) -> Item:
        for key, _ in node.pairs:  # in-place, as the option is spelt, is in_place
            key.text = key.text.replace("-", "_")
        make: Callable[..., Any] = pose
        if learns := "method" in map(str.lower, node.by_name()):
            from mdpsolve.analysis.learning.learn import learn as make
        asked, options = _keywords(Question.__init__), _keywords(make)
        spelt = [key for key, name in KEYWORDS.items() if name in options]
        keys = node.fields("a question", [*dict.fromkeys([*OWN_KEYS, *asked, *options, *spelt])])
        changes = _settings(keys.get("set", NOTHING)) | {
            SWEPT_REWARD if name == "r" else name: keys[name] for name in SETTINGS if name in keys
        }
        exact = self.exact or ("exact" in keys and keys["exact"].as_flag())
        stated, model = self._models(keys, changes, exact, models)
        if model is None and (not learns or changes.keys() - (keys.keys() & options.keys())):
            raise InputError("this question has no problem", "name its file under `problem`")
        given = {
            name: self._argument(name, value, (asked | options)[name])
            for key, value in keys.items()
            if key not in OWN_KEYS or (model is None and key in options)
            for name in [KEYWORDS.get(key, key)]
        }
        if learns:
            from mdpsolve.analysis.marking.learning import Learning

            if "from" not in keys:
                raise InputError("a question about learning needs its episodes, under `from`")
            for_marking = {name: given.pop(name) for name in asked if name in given}
            question: Question = Learning(make(model, **given), **for_marking)
        else:
            question = make(model, **given)
        question.require_few_blanks()
        question.key.values  # noqa: B018  # a question with no answer is refused at once
        points = Context().number(keys["points"]) if "points" in keys else None
        if points is not None and points < 0:
            raise keys["points"].error("points cannot be below 0")
        wording = keys["text"].as_text("the question's text") if "text" in keys else ""
        return Item(question, wording, points, stated, changes if stated else {})

    def _models(
        self,
        keys: dict[str, Node],
        changes: dict[str, Node],
        exact: bool,
        models: dict[object, LoadedModel],
    ) -> tuple[LoadedModel, LoadedModel] | tuple[None, None]:
        """The problem as the sheet states it, and as this question changes it."""
        if (file := keys.get("problem", self.fields.get("problem"))) is None:
            return None, None
        ends = keys.get("terminal", NOTHING)
        names = [ends] if isinstance(ends, Text) and ends.text else ends.as_list("states")
        terminals = tuple(each.as_name("a state") for each in names)
        is_seen = "fully_observed" in keys and keys["fully_observed"].as_flag()
        which = (self._beside(file.as_text("the problem's file")), terminals, is_seen)
        if which not in self.problems:
            self.problems[which] = open_problem(*which)
        problem = self.problems[which]
        settings = self._shared_settings.items()  # each may be meant for only one of the problems
        shared = {
            name: each
            for name, each in settings
            if name == SWEPT_REWARD or not fault_in_setting(name, [problem])
        }
        if which not in models:
            models[which] = problem.compile(shared, self.exact)
        if changes or exact != self.exact:
            return models[which], checked(problem.compile(shared | changes, exact))
        return models[which], checked(models[which])

    @property
    def _shared_settings(self) -> dict[str, Node]:
        return {**_settings(self.fields.get("set", NOTHING)), **self.settings}

    def _beside(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.path) or ".", name.replace("\\", "/"))

    def _argument(self, name: str, node: Node, parameter: inspect.Parameter) -> Any:
        """A key's value as its function takes it. A file's name is relative to the sheet."""
        if parameter.default is False:
            return node.as_flag()
        if parameter.annotation == int | None:
            return Context().integer(node, name, 1 if name == "round" else 0)
        value = _plain(node)
        if name == "order" and isinstance(value, list):
            return ";".join(each.as_name("a state") for each in node.as_list(""))
        if name == "states" and isinstance(value, list):
            return [each.as_name("a state") for each in node.as_list("")]
        if isinstance(value, str) and name == "episodes" and "\n" in value:
            return value.splitlines()
        is_file = isinstance(value, str) and os.path.isfile(self._beside(value))
        if (
            name == "episodes"
            and isinstance(value, str)
            or is_file
            and name not in ("ask", "method")
        ):
            return self._beside(value)
        return value


def is_sheet(path: str) -> bool:
    """Whether this file has the key `questions`, which no problem has."""
    if not path.lower().endswith((".yaml", ".yml", ".json")):
        return False
    pattern = rb"""(?mi)(?:^|^\xef\xbb\xbf|[{,] *| +(?="))["']?questions["']? *:"""
    if not re.search(pattern, text.read_bytes(path, limits.YAML_BYTES).replace(b"\0", b"")):
        return False
    root = yaml_tree.parse(text.read(path, limits.YAML_BYTES))
    return isinstance(root, Entries) and "questions" in map(str.lower, root.by_name())


def load_sheet(
    path: str | os.PathLike[str], /, *, exact: bool = False, **settings: Any
) -> QuestionSheet:
    """Read a sheet of questions. `settings` are what `--set` takes, for a student's own version."""
    root = yaml_tree.parse(text.read(os.fspath(path), limits.YAML_BYTES)).as_mapping("a sheet")
    if "questions" not in map(str.lower, root.by_name()):
        advice = "a sheet names its `problem`, and lists its `questions`, such as - {k: 2}"
        raise root.error("this file is not a sheet", advice)
    fields = root.fields("a sheet", SHEET_KEYS, ["questions"])
    sheet = QuestionSheet(os.fspath(path), fields, {}, {}, exact).version(settings)
    sheet.items  # noqa: B018  # a fault is told now, and not when the first form is marked
    return sheet


def _keywords(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A question has the keys that its function has, so that a new option needs nothing here."""
    _, *parameters = inspect.signature(function).parameters.values()
    return {each.name: each for each in parameters if each.kind is not each.VAR_KEYWORD}


def _settings(node: Node) -> dict[str, Node]:
    is_text = isinstance(node, Text) and "=" in node.text
    return (assignments(node) if is_text else node.as_mapping("settings")).by_name()


def _plain(node: Node) -> Any:
    if isinstance(node, Entries):
        return {key.text: _plain(value) for key, value in node.pairs}
    return list(map(_plain, node.items)) if isinstance(node, Items) else node.as_text("a value")


def _in_terms_of_keys(error: MdpError, question: Node, number: int) -> None:
    """Point to the question, and spell a function's keywords as the sheet's keys."""
    if error.place is None or not (error.place.line or os.path.splitext(error.place.name)[1]):
        error.cause, error.place = f"in question {number}, {error.cause}", question.place
    keys = {name: key for key, name in KEYWORDS.items() if name != "k"} | {"iterations": "k"}
    error.cause, error.advice = (
        re.sub(r"`(\w+)=`", lambda found: f"`{keys.get(found[1], found[1])}`", each)
        for each in (error.cause, error.advice)
    )
