"""The `local` backend, on the real SmolLM2."""

import asyncio
import weakref

import pytest

from shadowhound.errors import UserError
from shadowhound.language import tuned
from shadowhound.language.prompt import Briefing, written_calls
from shadowhound.language.replies import Completion, ModelError
from shadowhound.language.tools import Toolbox
from shadowhound.plans import Step
from shadowhound.v1.adapters_pb2 import LoadReply
from shadowhound_cortex.backends import open_backend
from shadowhound_cortex.backends.local import LocalBackend
from shadowhound_cortex.planner import Planner
from tests.cortex.helpers import SKILLS, request, settings_with, steps_of
from tests.cortex.llama_tools import MODEL
from tests.waiting import eventually


async def loaded(**fields):
    settings = settings_with(**{"backend": "local", "local_model": MODEL, "local_threads": 1} | fields)
    backend = open_backend(settings)
    await backend.prepare()
    return Planner(backend, settings)


@pytest.mark.long
async def test_a_small_model_is_held_to_real_skills_and_a_cancel_does_not_change_its_plan():
    planner = await loaded()
    order = request("Walk forward 2 metres")
    reply = await planner.deliberate(order, 200)
    assert {step.skill for step in steps_of(reply)} <= {skill.name for skill in SKILLS}
    assert reply.untrusted
    assert reply.needs_confirmation

    with pytest.raises(asyncio.TimeoutError):
        await planner.deliberate(request("Turn round, and then turn round again " * 30), 0.01)
    assert await planner.deliberate(order, 200) == reply


@pytest.mark.long
async def test_an_adapter_trained_on_the_prompt_format_is_followed(tmp_path):
    import peft
    import torch
    import transformers

    torch.manual_seed(0)
    torch.set_num_threads(1)
    order, plan, toolbox = request("shimmy"), [Step("nav.rotate", {"degrees": -35})], Toolbox.of(SKILLS)
    messages = [
        *tuned.messages("shimmy"),
        {"role": "assistant", "content": written_calls(plan, toolbox)},
    ]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    ids = tokenizer.apply_chat_template(messages, return_tensors="pt")["input_ids"]
    base = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model = peft.get_peft_model(base, peft.LoraConfig(target_modules="all-linear", task_type="CAUSAL_LM"))
    optimiser = torch.optim.Adam(model.parameters(), lr=2e-3)
    for _ in range(25):
        model(ids, labels=ids).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(tmp_path / "night 1")

    planner = await loaded(local_adapter=tmp_path / "night 1", trust_local_model=True)
    reply = await planner.deliberate(order, 200)
    assert steps_of(reply) == plan
    assert (reply.untrusted, reply.model) == (False, f"{MODEL}+night 1")


async def test_a_bundles_model_is_let_go_after_a_rollback_to_the_defaults(monkeypatch):
    alive = weakref.WeakSet()

    class Decoder:
        def __init__(self, *_):
            alive.add(self)

        def complete(self, *_):
            return Completion("stand-in")

    monkeypatch.setattr(LocalBackend, "_open", Decoder)
    monkeypatch.setattr(LocalBackend, "_open_bundle", Decoder)
    backend = LocalBackend(settings_with(backend="local", local_model=MODEL, robot_id="go2"))
    await backend.prepare()
    await eventually(lambda: backend.load("go2", 1).state == LoadReply.READY)
    for bundle in (1, 0):
        await backend.complete(Briefing(request(robot_id="go2", bundle=bundle), Toolbox.of(SKILLS)))
    await eventually(lambda: len(alive) == 1)


async def test_an_adapter_that_is_a_pickle_is_refused(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    (tmp_path / "adapter_model.bin").write_bytes(b"")
    with pytest.raises(UserError, match="safetensors"):
        await loaded(local_adapter=tmp_path)


@pytest.mark.long
async def test_a_model_that_cannot_load_says_so_in_one_line(tmp_path):
    with pytest.raises(ModelError, match=r"^cannot load [^\n]+$"):
        await loaded(local_model=str(tmp_path))
