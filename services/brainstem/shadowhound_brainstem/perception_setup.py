"""What the perception process is started with. The mission process loads none of its libraries."""

from msgspec import Struct

from shadowhound.perception.models import Models
from shadowhound_brainstem.body_contact import BodyContact


class Setup(Struct, frozen=True):
    body: BodyContact
    models: Models
