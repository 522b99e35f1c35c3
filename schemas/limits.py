"""Sizes past which input is refused. docs/reference/messages.md lists them for users."""

MESSAGE_BYTES = 32 * 2**20
KAFKA_RECORD_BYTES = 48 * 2**20  # a dead letter holds its message in base64
NOTE_CHARACTERS = 5_000_000
FIELD_CHARACTERS = 300  # of an identifier, a code or a ward: whatever patient state keeps
NESTING = 32  # of Bundles, contained resources and questionnaire items
INGREDIENTS = 24  # of one mixture
LOCATIONS = 500  # the last ones of an Encounter
SENT_BYTES = 2**14  # of the codes that an event says it was sent with
