"""Which of a detector's labels an operator's words name."""

import pytest

from shadowhound.awareness.objects import names

PLURALS = "balls ball, boxes box, glasses glass, vases vase, buses bus, knives knife, puppies puppy, ties tie"


@pytest.mark.parametrize("pair", PLURALS.split(", "))
def test_a_plural_and_its_singular_name_each_other(pair):
    plural, singular = pair.split()
    assert names(plural, singular)
    assert names(singular, plural)


@pytest.mark.parametrize(("target", "label"), [("cane", "can"), ("red ball", "ball"), ("ball", "ball pit")])
def test_another_thing_is_not_named(target, label):
    assert not names(target, label)
