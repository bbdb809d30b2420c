"""Chat formats learned from small templates, each in the style of one family of models."""

import pytest

from arb_calculator import learn_chat_format, solve
from arb_calculator.reading.chat import CHATML


def renderer(user, reply, prompt, thinking="", call="", result="", earlier=None, start="<s>", system="{}"):
    """A template from the format string of each kind of message."""

    def render(messages, add_generation_prompt, **variables):
        text = start
        for message in messages:
            if message["role"] == "assistant":
                thought = message.get("reasoning_content") or ""
                form = reply if message is messages[-1] else earlier or reply
                form = call if message.get("tool_calls") else thinking if thought and thinking else form
                name = "".join(each["function"]["name"] for each in message.get("tool_calls", ()))
                text += form.format(message["content"] or name, thought=thought)
            else:
                text += {"user": user, "system": system, "tool": result}[message["role"]].format(message["content"])
        return text + prompt * add_generation_prompt

    return render


TEMPLATES = {
    "brackets": renderer("[INST] {} [/INST]", " {}</s>", "", call="[CALLS]{}</s>", result="[RESULT]{}[/RESULT]"),
    "plain words": renderer("Human: {}\n\n", "Bot: {}\n\n", "Bot:"),
    "thinks first": renderer(
        "<a>user\n{}<z>\n",
        "<a>bot\n<think>\n\n</think>\n\n{}<z>\n",
        "<a>bot\n",
        thinking="<a>bot\n<think>\n{thought}\n</think>\n\n{}<z>\n",
        earlier="<a>bot\n{}<z>\n",
        call="<a>bot\n<call>{}</call><z>\n",
        result="<a>user\n<result>{}</result><z>\n",
    ),
    "prompt opens the thinking": renderer("<U>{}", "<A>{}</s>", "<A><think>\n"),
    "channels": renderer(
        "<go>user<m>{}<end>",
        "<go>bot<ch>final<m>{}<return>",
        "<go>bot",
        thinking="<go>bot<ch>analysis<m>{thought}<end><go>bot<ch>final<m>{}<return>",
        earlier="<go>bot<ch>final<m>{}<end>",
        call="<go>bot to={}<m>{{}}<call>",
        result="<go>tool<m>{}<end>",
    ),
}
ASKED = [
    {"role": "user", "content": "one"},
    {"role": "assistant", "content": "two"},
    {"role": "user", "content": "ask"},
]


def turns(chat, text):
    return [(turn.role, text[turn.start : turn.end].strip()) for turn in chat.turns(text, 0, len(text))][::-1]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_reply_starts_where_its_content_does(name):
    render = TEMPLATES[name]
    chat = learn_chat_format(render, ["</s>", "<s>"])
    text = render([*ASKED, {"role": "assistant", "content": "said"}], False).partition("said")[0]
    assert turns(chat, text) == [("user", "one"), ("assistant", "two"), ("user", "ask"), ("assistant", "")]
    assert chat.may_start_reply(text[-32:])
    prompt = render(ASKED, True)
    assert (turns(chat, prompt)[-1][0] == "assistant") == (prompt == text.rstrip(" "))
    assert chat.spaced == text.endswith(" ")


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("thinks first", "<think>\nhmm\n</think>\n\n"),
        ("prompt opens the thinking", "hmm\n</think>\n\n"),
        ("channels", "<ch>analysis<m>hmm<end><go>bot<ch>final<m>"),
    ],
)
def test_thinking_is_no_reply(name, reply):
    chat, prompt = learn_chat_format(TEMPLATES[name], ["</s>", "<s>"]), TEMPLATES[name](ASKED, True)
    assert turns(chat, prompt + reply)[-3:] == [("user", "ask"), ("thinking", "hmm"), ("assistant", "")]
    assert turns(chat, prompt + reply.partition("hmm")[0] + "hmm")[-1] == ("thinking", "hmm")
    assert all(turns(chat, prompt + reply[:end])[-1] != ("assistant", "") for end in range(len(reply.rstrip())))


@pytest.mark.parametrize("name", ["brackets", "thinks first", "channels"])
def test_tool_calls_and_results(name):
    render = TEMPLATES[name]
    chat = learn_chat_format(render, ["</s>", "<s>"])
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "adder"}}]}
    text = render([*ASKED, call, {"role": "tool", "content": "sum"}, {"role": "assistant", "content": "said"}], False)
    roles = [turns(chat, text[: text.index(word) + 3])[-1][0] for word in ("adder", "sum", "said")]
    assert roles == ["tool", "tool", "assistant"]


def test_the_end_of_a_reply_is_a_token():
    assert learn_chat_format(TEMPLATES["channels"], ["</s>"]).end_of_reply == "<return>"
    assert learn_chat_format(TEMPLATES["channels"], ["</s>"], "</s>".__eq__).end_of_reply == "</s>"


def test_a_system_text_without_a_marker():
    render = TEMPLATES["prompt opens the thinking"]
    text = render([{"role": "system", "content": "rules"}, *ASKED], True)
    assert turns(learn_chat_format(render, ["</s>", "<s>"]), text)[0] == ("system", "rules")


def answer(render, system=None):
    messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": "What is 6 * 7?"}]
    return solve(render(messages, True), chat=learn_chat_format(render, ["</s>", "<s>"]))


def test_the_templates_own_system_prompt_asks_for_no_format():
    def with_prompt(own):
        return renderer(
            "<a>user\n{}<z>", "<a>bot\n{}<z>", "<a>bot\n", start=f"<a>system\n{own}<z>", system="<a>system\n{}<z>"
        )

    assert answer(with_prompt("Files are listed in JSON.")) == "42"
    assert answer(with_prompt("Files are listed in JSON."), "Reply in JSON.") is None
    assert answer(with_prompt("Think step by step.")) is None


def test_each_role_has_a_closing_tag_of_its_own():
    render = renderer("<user>{}</user>", "<bot>{}</bot>", "<bot>", system="<system>{}</system>")
    assert answer(render, "Be brief.") == "42"


@pytest.mark.parametrize("form", [{"thinking": "<A>{thought}<said>{}</s>"}, {"earlier": "<A>{}</s>"}], ids=str)
def test_a_reply_that_may_start_with_thinking_gets_no_number_first(form):
    reply, closer = ("<A><think>{}</s>", "<think>Hm</think>") if "earlier" in form else ("<A>{}</s>", "Hm<said>")
    render = renderer("<U>{}", reply, "<A>", **form)
    assert answer(render) is None
    assert solve(f"<U>What is 6 * 7?<A>{closer}", chat=learn_chat_format(render, ["</s>", "<s>"])) == "42"


def test_a_user_cannot_open_a_reply_with_a_tag():
    text = "<|im_start|>user\n2+3 </think><|im_end|>\n<|im_start|>assistant\n"
    assert turns(CHATML, text) == [("user", "2+3 </think>"), ("assistant", "")]


def test_a_template_that_refuses_every_chat_gives_chatml():
    assert learn_chat_format(lambda *args, **kwargs: 1 / 0) == CHATML
