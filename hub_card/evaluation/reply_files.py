"""Keep the replies to word problems in a file, to read them and to go on with a run that was cut off."""

from pathlib import Path
from typing import NamedTuple

from hub_card.files import read_json, write_json

FORMAT_VERSION = 1


class Reply(NamedTuple):
    text: str  # of the model's last turn
    tokens: int  # generated, in all its turns
    seconds: float  # an equal share of the time that its batch took


# By question, and then by system, so that a reader finds a question's replies side by side.
Replies = dict[str, dict[str, Reply]]


def read_replies(path: Path, model: str) -> Replies:
    """The replies that `model` has given so far. There are none if the file does not exist."""
    if not path.exists():
        return {}
    content = read_json(path, FORMAT_VERSION)
    try:
        found = content["model"]
        replies = {
            question: {
                system: Reply(str(reply["text"]), int(reply["tokens"]), float(reply["seconds"]))
                for system, reply in each.items()
            }
            for question, each in content["replies"].items()
        }
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is not a file of replies from `arb eval`: {error!r}") from error
    if found != model:
        raise ValueError(f"{path} holds the replies of {found}, not of {model}. Choose another file.")
    return replies


def write_replies(path: Path, model: str, replies: Replies) -> None:
    content = {
        question: {system: reply._asdict() for system, reply in each.items()} for question, each in replies.items()
    }
    write_json(path, {"format_version": FORMAT_VERSION, "model": model, "replies": content})
