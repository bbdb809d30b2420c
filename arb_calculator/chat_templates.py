"""Learn a chat format by rendering small conversations and seeing what the template puts around each message."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from arb_calculator.reading.chat import CHATML, ChatFormat, Markers, Role

# Called as `render(messages, add_generation_prompt=..., **variables)`, where the variables may include `tools`.
Renderer = Callable[..., str]

_SYSTEM, _ASKED, _ASKED_NEXT, _REPLIED = "qzsystem", "qzasked", "qznext", "qzreplied"
_THOUGHT, _FUNCTION, _CALL_ID, _RESULT = "qzthought", "qzfunction", "qzcallabc", "qzresult"
_SYSTEM_MESSAGE = {"role": "system", "content": _SYSTEM}
_PARAMETERS = {"type": "object", "properties": {"text": {"type": "string", "description": "Text."}}, "required": []}
_TOOLS = [{"type": "function", "function": {"name": _FUNCTION, "description": "A tool.", "parameters": _PARAMETERS}}]
_CALLS = [{"type": "function", "id": _CALL_ID, "function": {"name": _FUNCTION, "arguments": {"text": "qz"}}}]

_TAG = re.compile(r"<[^<>\n]+>|\[[^\[\]\n]+\]")
_UNIT = re.compile(rf"{_TAG.pattern}|.", re.DOTALL)
# Many reasoning models write one of these although their template never renders it.
_USUAL_THINKING = {"<think>": "</think>", "[THINK]": "[/THINK]"}
# Others think in plain text, because their default system prompt tells them to.
_ASKS_FOR_THINKING = re.compile("(?i)step.by.step")


def _user(content: str = _ASKED) -> dict[str, Any]:
    return {"role": "user", "content": content}


def _assistant(content: str = _REPLIED, thought: str | None = None, **fields: Any) -> dict[str, Any]:
    thinking = {} if thought is None else dict.fromkeys(("reasoning_content", "reasoning", "thinking"), thought)
    return {"role": "assistant", "content": content, **thinking, **fields}


def _between(text: str, left: str, right: str = "") -> str | None:
    """What lies between the last `right` and the last `left` before it. An empty one stands for the text's edge."""
    end = text.rfind(right)
    start = text.rfind(left, 0, end) if left else 0
    return text[start + len(left) : end] if min(start, end) >= 0 else None


def _shared(texts: Sequence[str], direction: int = 1) -> str:
    """The start of all the texts, or with direction -1 their end. No tag is cut."""
    columns = zip(*(_UNIT.findall(text)[::direction] for text in texts), strict=False)
    return "".join([units[0] for units in takewhile(lambda units: len(set(units)) == 1, columns)][::direction])


def _first_tag(text: str | None) -> str:
    """The first tag, or all of a text that has none."""
    match = _TAG.search(text or "")
    return match[0] if match else (text or "").strip()


class _Template:
    def __init__(self, render: Renderer, **variables: Any) -> None:
        self._render, self._variables = render, variables
        self.prompt = self.render([_user()], True)
        # Some templates insist on a field for the thinking.
        self.reply = _assistant() if self.render([_user(), _assistant()]) else _assistant(thought="")
        self.finished = self.render([_user(), self.reply])
        self.continued = self.render([_user(), self.reply, _user(_ASKED_NEXT)])
        self.ending = _between(self.finished, _REPLIED) or ""
        self.to_next_user = _between(self.continued, _REPLIED, _ASKED_NEXT) or ""
        closers = [_first_tag(self.ending), *_TAG.findall(self.to_next_user)[:1]]
        self.closers = list(filter(None, dict.fromkeys(closers)))

    def render(self, messages: list[dict[str, Any]], add_generation_prompt: bool = False, **variables: Any) -> str:
        try:
            return self._render(messages, add_generation_prompt=add_generation_prompt, **self._variables | variables)
        except Exception:  # a template may refuse a kind of conversation in any way
            return ""

    def opener(self, text: str | None) -> str:
        """`text` without the end of the turn before it, which differs from one place in a chat to another."""
        text = text or ""
        cuts = [text.rfind(closer) + len(closer) for closer in self.closers if closer in text]
        return (text[max(cuts, default=0) :].lstrip() or text).strip(" ")


def _reply_format(template: _Template) -> ChatFormat | None:
    """The reply's opener and parts. A header is all that lies between the user's content and the reply's."""
    final, earlier = (_between(text, _ASKED, _REPLIED) for text in (template.finished, template.continued))
    if final is None or earlier is None:
        return None
    reasoned = template.render([_user(), _assistant(thought=_THOUGHT)])
    to_thought, from_thought = _between(reasoned, _ASKED, _THOUGHT), _between(reasoned, _THOUGHT, _REPLIED)
    prompt = _between(template.prompt, _ASKED) or ""
    switched = (template.render([_user()], True, enable_thinking=on, thinking=on) for on in (True, False))
    # A switch may also add a word to the user's text.
    eager, unthinking = ((_between(text, _ASKED) or prompt) for text in switched)
    eager, unthinking = (text[max(0, text.find(prompt[:2])) :] for text in (eager, unthinking))
    # A generation prompt that only closes the user's turn leaves the whole header to the model.
    prompts = [text for text in (prompt, eager, unthinking) if text.strip() not in template.closers]
    header = _shared([final, earlier, *prompts, *filter(None, [to_thought])])
    header = header.partition("<think>")[0]
    opener = template.opener(header)
    if not opener.strip():
        return None

    def rest(text: str | None) -> str:
        return (text or "").removeprefix(header).lstrip().rstrip(" ")

    thinking = [rest(to_thought).rstrip(), *_USUAL_THINKING]
    content = [rest(final), rest(earlier), rest((from_thought or "").rpartition(opener)[2])]
    if rest(unthinking) and unthinking != eager and not rest(final):  # it holds a thinking that is already over
        *_, closer = _TAG.findall(unthinking) or [""]
        thinking.append(rest(unthinking.rpartition(closer)[0]).rstrip() if closer else "")
        content.append(unthinking[unthinking.rfind(closer) :])
    content = [marker for marker in content if marker.rstrip() not in thinking]
    content += [closer for closer in _USUAL_THINKING.values() if not any(closer in marker for marker in content)]
    thinking += [rest(text).rstrip() for text in prompts if not any(map(rest(text).__contains__, _tags(content)))]

    first_part: Role = "assistant"
    if to_thought is not None and not rest(to_thought):
        first_part = "thinking"
    elif rest(final) and rest(earlier):  # the content never comes first; a header that we have not seen calls a tool
        first_part = "tool"
    parts: dict[str, Role] = dict.fromkeys(thinking, "thinking")
    parts.update(dict.fromkeys(content, "assistant"))
    return ChatFormat(
        (("assistant", opener),),
        "",
        parts=tuple((role, marker) for marker, role in parts.items() if marker),
        first_part=first_part,
        thinks_first=bool(rest(final)) and not rest(earlier),
        spaced=final.endswith(" "),
    )


def _tags(markers: Sequence[str]) -> list[str]:
    return [(_TAG.findall(marker) or [marker])[-1] for marker in markers if marker]


def _add_tools(chat: ChatFormat, template: _Template) -> ChatFormat:
    result = {"role": "tool", "name": _FUNCTION, "tool_call_id": _CALL_ID, "content": _RESULT}
    messages = [_user(), template.reply | {"content": "", "tool_calls": _CALLS}, result, template.reply]
    text = _between(template.render(messages, tools=_TOOLS), _ASKED, _REPLIED) or ""
    if _RESULT not in text:
        return chat
    before, _, after = text.partition(_RESULT)
    reply = dict(chat.openers)["assistant"]
    openers: list[tuple[Role, str]] = []
    if any(closer in before.partition(reply)[2] for closer in template.closers):
        openers.append(("tool", re.split(f"{_FUNCTION}|{_CALL_ID}", template.opener(before))[0].rstrip()))
    call, named, _ = before.partition(reply)[2].partition(_FUNCTION)
    for _, marker in sorted(chat.parts, key=lambda part: -len(part[1])):
        call, after = (each.replace(marker.strip(), "") for each in (call, after))
    if reply not in after:
        openers.append(("assistant", (_TAG.findall(after) or [""])[-1]))
    calls: Markers = ()
    if named and any(closer in call for closer in template.closers):  # the call is a turn of its own
        openers.append(("tool", template.opener(call)))
    elif named and call.strip():
        calls = (("tool", _first_tag(call)),)
    return replace(chat, openers=(*openers, *chat.openers), parts=chat.parts + calls)


def _add_closing_tags(chat: ChatFormat, template: _Template) -> ChatFormat:
    """A tag that closes only the system's or the user's turn joins the opener that follows it."""
    text = template.render([_SYSTEM_MESSAGE, _user(), template.reply]) or template.finished
    openers = list(chat.openers)
    for turn in chat.turns(text, 0, len(text)):
        tag = re.split(f"{_SYSTEM}|{_ASKED}", text[turn.start : turn.end])[-1]
        if turn.role in ("system", "user") and _TAG.fullmatch(tag.strip()):
            openers += [(role, tag + marker) for role, marker in chat.openers if text.startswith(marker, turn.end)]
    return replace(chat, openers=tuple(openers))


def _boilerplate(chat: ChatFormat, prompt: str) -> frozenset[str]:
    texts = (chat.content(prompt, turn) for turn in chat.turns(prompt, 0, len(prompt)) if turn.role == "system")
    return frozenset(line for text in texts for line in text.split("\n") if not _ASKS_FOR_THINKING.search(line))


def _learn(template: _Template, edges: Sequence[str]) -> ChatFormat | None:
    chat = _reply_format(template)
    if chat is None:
        return None
    later = template.opener(template.to_next_user)
    user = _shared([later, template.opener(_between(template.prompt, "", _ASKED))], -1).lstrip()
    system = _between(template.render([_SYSTEM_MESSAGE, _user()]), "", _SYSTEM) or ""
    for edge in edges:
        system = system.rpartition(edge)[2]
    system = "".join(template.opener(system).lstrip().partition("\n")[:2])  # a date or the like may follow
    chat = replace(chat, openers=(("system", system), ("user", user or later), *chat.openers))
    chat = _add_tools(chat, template)
    # Where two roles share a marker, as when the system's text joins the user's turn, the later one has it.
    roles = {marker: role for role, marker in chat.openers if marker.strip()}
    # A tag that also stands inside a reply ends it only together with the rest of the ending.
    parts = "".join(marker for _, marker in chat.parts)
    closers = tuple(template.ending.strip() if closer in parts else closer for closer in template.closers)
    openers = tuple((role, marker) for marker, role in roles.items())
    chat = replace(chat, openers=openers, end_of_reply="".join(template.closers[:1]), closers=closers)
    chat = _add_closing_tags(chat, template)
    return replace(chat, boilerplate=_boilerplate(chat, template.prompt))


def learn_chat_format(
    render: Renderer | None, edges: Sequence[str] = (), is_token: Callable[[str], bool] = bool
) -> ChatFormat:
    """The format of a chat template. Without a template that renders a plain chat, it is ChatML.

    Args:
        render: Renders messages as the model reads them.
        edges: The tokens that end, start or pad a document, the end first.
        is_token: Whether a text is a single token.
    """
    chat = None
    if render is not None:
        chat = _learn(_Template(render), edges) or _learn(_Template(render, tools=_TOOLS), edges)
    chat = chat or CHATML
    taken = {*chat.closers, *(marker for _, marker in chat.openers)}
    starts: list[tuple[Role, str]] = [("text", edge) for edge in dict.fromkeys(edges) if edge not in taken]
    end = next(filter(is_token, filter(None, (chat.end_of_reply, *edges))), "")
    return replace(chat, openers=(*chat.openers, *starts), end_of_reply=end)
