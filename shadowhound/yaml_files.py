"""Reading the YAML files that users write: budgets, scenes, maps and zones."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from shadowhound.errors import UserError, describe_invalid

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_BYTES = 1 << 20
MAX_DEPTH = 16

Model = TypeVar("Model", bound="BaseModel")


class _StrictLoader(yaml.SafeLoader):
    """Refuses what would hide a mistake or blow up: repeated keys, aliases and deep nesting."""

    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.get_mark())
        if self.depth == MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"nested over {MAX_DEPTH} deep", problem_mark=self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name} is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
        return yaml.load(content, _StrictLoader)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path}: {' '.join(str(error).split())}") from None


def validated(model: type[Model], content: Any, path: Path) -> Model:
    """A file's content as `model`, or an error that names the file and the key."""
    from pydantic import ValidationError  # not above, since `shadowhound stop` reads the budgets

    try:
        return model.model_validate({} if content is None else content)
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None
