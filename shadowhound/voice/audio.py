"""Sound in and out: files, microphones and speakers."""

import contextlib
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from shadowhound.budgets import VoiceBudgets
from shadowhound.errors import UserError

RATE = 16_000  # Hz, which is Whisper's
BLOCK_S = 0.03
LEAD_IN_S = 0.3  # kept from before the first loud block, since words begin softly
SILENCE = 0.002  # of full scale; nothing quieter is speech
ABOVE_NOISE = 3.0  # how many times louder speech is than the quietest moment so far

Samples = NDArray[np.float32]


def _resampled(samples: Samples, rate: float, to: float) -> Samples:
    resampled: Samples = soxr.resample(samples, rate, to)
    return resampled


def _is_file(device: str | None) -> bool:
    return (device or "").lower().endswith(".wav")


def read_file(path: Path, longest_s: float) -> Samples:
    """One channel at RATE."""
    try:
        with path.expanduser().open("rb") as stream, soundfile.SoundFile(stream) as file:
            most = round(longest_s * file.samplerate)
            samples = file.read(most + 1, "float32", always_2d=True).mean(axis=1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except soundfile.LibsndfileError:
        raise UserError(f"{path} is not sound in one of these formats: WAV, FLAC, Ogg, MP3") from None
    if len(samples) > most:
        raise UserError(f"{path} is over the limit of {longest_s:g} s")
    return _resampled(np.nan_to_num(samples, posinf=0, neginf=0), file.samplerate, RATE)


def loudness(samples: Samples) -> float:
    return float(samples.std()) if len(samples) else 0.0


def blocks_of(samples: Samples) -> list[Samples]:
    size = round(BLOCK_S * RATE)
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def has_speech(samples: Samples) -> bool:
    """Whisper makes words out of silence and of steady noise, so it is given neither."""
    levels = [loudness(block) for block in blocks_of(samples)[:-1]]
    return bool(levels) and max(levels) > max(SILENCE, ABOVE_NOISE * min(levels))


def utterance(blocks: Iterable[Samples], budgets: VoiceBudgets) -> Samples:
    """From the first words to the first long pause. Empty if nobody begins to speak in time."""
    lead_in: deque[Samples] = deque(maxlen=round(LEAD_IN_S / BLOCK_S))
    spoken: list[Samples] = []
    noise, quiet_s = np.inf, 0.0
    for block in blocks:
        level = loudness(block)
        noise = min(noise * 1.02 + 1e-5, level)  # creeping up, since a device may begin with pure silence
        quiet_s = 0.0 if level > max(SILENCE, ABOVE_NOISE * noise) else quiet_s + BLOCK_S
        lead_in.append(block)
        if spoken:
            spoken.append(block)
        elif not quiet_s:
            spoken += lead_in
        if quiet_s >= (budgets.pause_s if spoken else budgets.listen_timeout_s):
            break
        if len(spoken) * BLOCK_S >= budgets.utterance_s:
            raise UserError(f"there was no pause in {budgets.utterance_s:g} s")
    return np.concatenate(spoken) if spoken else np.zeros(0, np.float32)


@contextlib.contextmanager
def _sound_card(role: str) -> Iterator[Any]:
    try:
        import sounddevice
    except OSError:
        raise UserError(f"a {role} needs PortAudio: run sudo apt install libportaudio2") from None
    try:
        yield sounddevice
    except (sounddevice.PortAudioError, ValueError) as error:
        why = str(error).splitlines()[0]
        raise UserError(f"there is no {role} ({why}): name one in SHADOWHOUND_{role.upper()}") from None


def record(microphone: str | None, budgets: VoiceBudgets) -> Samples:
    if microphone and _is_file(microphone):
        return read_file(Path(microphone), budgets.utterance_s)
    with _sound_card("microphone") as card, card.InputStream(device=microphone, channels=1) as stream:
        rate = stream.samplerate
        blocks = (stream.read(round(BLOCK_S * rate))[0][:, 0] for _ in itertools.count())
        return _resampled(utterance(blocks, budgets), rate, RATE)


def play(samples: Samples, rate: int, speaker: str | None) -> None:
    if speaker and _is_file(speaker):
        try:
            with Path(speaker).expanduser().open("wb") as stream:
                soundfile.write(stream, samples, rate, format="WAV")
        except OSError as error:
            raise UserError(f"{speaker}: {error.strerror}") from None
        return
    with _sound_card("speaker") as card, card.OutputStream(device=speaker, channels=1) as stream:
        stream.write(_resampled(samples, rate, stream.samplerate))
