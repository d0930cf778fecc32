"""The language adapter: a LoRA for the small on-board model, trained afresh on all that it should know."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shadowhound.adapters.bundles import LANGUAGE
from shadowhound.errors import UserError
from shadowhound.language import tuned
from shadowhound.language.prompt import written_calls
from shadowhound.language.replies import ModelError
from shadowhound.language.tools import Toolbox
from shadowhound.pretrained import quieten_libraries
from shadowhound.skills.catalogue import load_catalogue
from shadowhound_nightly.gate.verdicts import LEAST_CASES
from shadowhound_nightly.orders import refusal_set, teachable, wording
from shadowhound_nightly.results import Curated, Pair, Trained
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.training.sentences import mix

RANK, ALPHA = 8, 16
LEARNING_RATE = 1.5e-3
WARM_UP = 0.08  # the share of the steps over which the rate rises
BATCH, SORTED_TOGETHER = 4, 64  # examples of like length share a batch, so that little is padding
UNSCORED = -100  # the target that torch's cross-entropy ignores

Example = tuple[list[int], list[int]]  # the tokens of a prompt, and of its reply


def train(curated: Curated, folder: Path, settings: NightlySettings) -> Trained:
    own, held_out = teachable(curated.training.pairs), teachable(curated.held_out.pairs)
    if not settings.local_model:
        return Trained(skipped="SHADOWHOUND_LOCAL_MODEL is not set")
    if settings.local_model != curated.local_model:
        return Trained(skipped=f"the robot's SHADOWHOUND_LOCAL_MODEL is not {settings.local_model}")
    if not own or len(held_out) < LEAST_CASES:
        return Trained(skipped=f"{len(held_out)} orders are held out, and a gain shows only in {LEAST_CASES}")

    unseen = {*map(wording, refusal_set()), *(wording(pair.text) for pair in held_out)}
    pairs = teachable(
        p for p in mix(own, settings.lora_examples, random.Random(0)) if wording(p.text) not in unseen
    )
    losses = fit_lora(settings.local_model, pairs, folder / LANGUAGE)
    refusals, synthetic = sum(not p.steps for p in pairs), sum(p.source == "synthetic" for p in pairs)
    return Trained(
        learned=[
            f"A LoRA of rank {RANK} for {settings.local_model}, from {len(own)} logged orders and "
            f"{synthetic} synthetic ones, of which {refusals} must be refused.",
            *(f"“{pair.text}” means {', '.join(map(str, pair.steps))}." for pair in own[:5]),
        ],
        progress=losses,
        pairs=pairs,
        missions=[pair.source for pair in own],
        synthetic=synthetic,
    )


def fit_lora(name: str, pairs: Sequence[Pair], folder: Path) -> list[float]:
    """One pass, with the loss on the replies alone. Saves a PEFT folder, and returns each step's loss."""
    quieten_libraries()
    import peft
    import torch
    import transformers

    from shadowhound.language.decoder import load_model, prompt_tokens

    try:
        tokenizer, base = load_model(name)
    except (OSError, ValueError, ModelError) as error:
        raise UserError(f"cannot load {name}: {str(error).strip().splitlines()[0]}") from None
    torch.manual_seed(0)
    config = peft.LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules="all-linear", task_type="CAUSAL_LM")
    model, toolbox = peft.get_peft_model(base, config).train(), Toolbox.of(load_catalogue().offered())

    def example(pair: Pair) -> Example:
        reply = tokenizer.encode(
            written_calls(pair.steps or tuned.REFUSAL, toolbox), add_special_tokens=False
        )
        return prompt_tokens(tokenizer, tuned.messages(pair.text)), [*reply, tokenizer.eos_token_id]

    batches = _batches([*map(example, pairs)])
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimiser, int(WARM_UP * len(batches)), len(batches)
    )
    losses = []
    for batch in batches:
        (loss := _loss(model, batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(round(loss.item(), 4))
    model.save_pretrained(str(folder), save_embedding_layers=False)
    return losses


def _batches(examples: list[Example]) -> list[list[Example]]:
    batches = []
    for start in range(0, len(examples), SORTED_TOGETHER):
        alike = sorted(examples[start : start + SORTED_TOGETHER], key=lambda e: len(e[0]) + len(e[1]))
        batches += [alike[at : at + BATCH] for at in range(0, len(alike), BATCH)]
    random.Random(0).shuffle(batches)
    return batches


def _loss(model: Any, batch: list[Example]) -> Any:
    import torch

    def padded(rows: list[list[int]], filler: int) -> Any:
        tensors = [torch.tensor(row, device=model.device) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)

    # Padding comes last, where no earlier token attends to it, so it needs no mask.
    tokens = padded([prompt + reply[:-1] for prompt, reply in batch], 0)
    targets = padded([[UNSCORED] * (len(prompt) - 1) + reply for prompt, reply in batch], UNSCORED)
    scored = tokens.shape[1] - min(len(prompt) for prompt, _ in batch) + 1
    logits = model(tokens, logits_to_keep=scored, use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits.float().flatten(0, 1), targets[:, -scored:].flatten())
