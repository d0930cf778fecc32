"""Sound files, the ends of utterances and the skills, with no speech model."""

import asyncio
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

from shadowhound.budgets import load_budgets
from shadowhound.errors import UserError
from shadowhound.settings import load_settings
from shadowhound.voice import audio, speech
from shadowhound.voice.settings import VoiceSettings
from shadowhound.voice.voice import Voice
from tests.stacks import children_of, is_running
from tests.waiting import eventually

BUDGETS = load_budgets().voice


def hiss(seconds, level=0.003):
    return np.random.default_rng(0).normal(0, level, round(seconds * audio.RATE)).astype(np.float32)


def tone(seconds, rate=audio.RATE):
    return (0.3 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def heard_s(*parts):
    return len(audio.utterance(audio.blocks_of(np.concatenate(parts)), BUDGETS)) / audio.RATE


def voice(**fields):
    return Voice(load_settings(VoiceSettings, None, **fields))


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 8000, 1), ("a.wav", 48000, 2), ("a.flac", 44100, 2), ("a.ogg", 22050, 1), ("a.mp3", 44100, 1)],
)
def test_a_recording_keeps_its_pitch_and_length_in_any_format(name, rate, channels):
    soundfile.write(name, np.tile(tone(1, rate)[:, None], channels), rate)
    samples = audio.read_file(Path(name), 30)
    assert len(samples) == pytest.approx(audio.RATE, rel=0.06)
    assert np.abs(np.fft.rfft(samples, audio.RATE)).argmax() == 440


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("gone.wav", "No such file"), ("text.wav", "is not sound"), ("long.wav", "limit of 2 s")],
)
def test_a_bad_recording_is_named(name, complaint):
    Path("text.wav").write_text("walk forward")
    soundfile.write("long.wav", tone(3), audio.RATE)
    with pytest.raises(UserError, match=f"{name}.*{complaint}"):
        audio.read_file(Path(name), 2)


def test_an_utterance_spans_a_breath_and_ends_at_a_pause():
    seconds = heard_s(hiss(2), tone(0.5), hiss(0.4), tone(0.5), hiss(2), tone(1))
    assert seconds == pytest.approx(audio.LEAD_IN_S + 1.4 + BUDGETS.pause_s, abs=0.1)


def test_words_that_begin_too_late_are_not_waited_for():
    assert heard_s(hiss(BUDGETS.listen_timeout_s + 1), tone(1)) == 0


def test_talk_that_never_pauses_is_refused():
    with pytest.raises(UserError, match="no pause"):
        heard_s(*[hiss(0.3), tone(0.5)] * 50)


@pytest.mark.parametrize(
    "sound", [hiss(0), hiss(2, 0), hiss(2, 0.2), tone(2)], ids=["empty", "silence", "a fan", "hum"]
)
def test_whisper_is_not_asked_to_make_words_of_steady_sound(sound):
    assert speech.transcribe(sound, "a model that is never loaded") == ""


async def test_the_voice_process_reports_its_trouble_in_one_line():
    with pytest.raises(UserError, match=r"^missing\.wav: No such file or directory$"):
        await voice(microphone="missing.wav").listen()
    with pytest.raises(UserError, match=r"neither an \.onnx file nor a Piper voice"):
        await voice(piper_voice="Alice").speak("hello")


async def test_a_stop_ends_the_voice_process():
    os.mkfifo("endless.wav")
    before = set(children_of(os.getpid()))
    listening = asyncio.create_task(voice(microphone="endless.wav").listen())
    started = await eventually(lambda: set(children_of(os.getpid())) - before)
    await asyncio.sleep(0.1)
    listening.cancel()
    await eventually(lambda: listening.done() and not any(map(is_running, started)))
    assert listening.cancelled()


class Scripted:
    def __init__(self, words):
        self.words = words

    async def listen(self):
        return self.words


@pytest.mark.parametrize(
    ("words", "reason", "steps"),
    [("Good dog.", "done", 2), ("Stop!", "stopped", 1), ("", "nothing_heard", 1)],
)
def test_what_is_heard_is_reported_and_a_stop_ends_the_mission(avatar, words, reason, steps):
    robot = avatar(voice=Scripted(words))
    result = robot.do("listen, then turn left")
    assert (result.steps[0].result.reason, len(result.steps)) == (reason, steps)
    assert words in result.steps[0].result.message
