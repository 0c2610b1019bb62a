"""Reads a trace with Perfetto's own definition of the format."""

from dataclasses import dataclass, field

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent


@dataclass
class Slice:
    name: str
    begin: int
    end: int | None
    file: str
    line: int
    args: dict


@dataclass
class Sequence:
    """What Perfetto remembers from one packet to the next."""

    slices: list
    interned: dict = field(default_factory=dict)
    now: int = 0


def assert_defined(message):
    assert not UnknownFieldSet(message), message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                assert_defined(part)


def read_trace(path):
    """The slices of each track by its name, in the order in which Perfetto shows the tracks."""
    trace = Trace.FromString(path.read_bytes())
    assert_defined(trace)
    descriptors, sequences = {}, {}
    for packet in trace.packet:
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in descriptors
            assert not descriptors or track.parent_uuid in descriptors
            assert packet.sequence_flags == TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
            assert packet.trace_packet_defaults.track_event_defaults.track_uuid == track.uuid
            sequences[packet.trusted_packet_sequence_id] = Sequence([])
            descriptors[track.uuid] = track, sequences[packet.trusted_packet_sequence_id].slices
        else:
            take_event(sequences[packet.trusted_packet_sequence_id], packet)
    tracks = sorted(descriptors.values(), key=lambda pair: pair[0].sibling_order_rank)
    assert all(piece.end is not None for _, slices in tracks for piece in slices)
    assert len({track.name for track, _ in tracks}) == len(tracks)
    return {track.name: slices for track, slices in tracks}


def take_event(sequence, packet):
    assert packet.sequence_flags == TracePacket.SEQ_NEEDS_INCREMENTAL_STATE
    assert packet.timestamp >= sequence.now
    sequence.now, event, known = packet.timestamp, packet.track_event, sequence.interned
    for descriptor, entries in packet.interned_data.ListFields():
        known.update({(descriptor.name, entry.iid): entry for entry in entries})
    is_open = bool(sequence.slices) and sequence.slices[-1].end is None
    assert is_open == (event.type == TrackEvent.TYPE_SLICE_END)
    if is_open:
        sequence.slices[-1].end = sequence.now
        return
    args = {
        known["debug_annotation_names", note.name_iid].name: getattr(note, note.WhichOneof("value"))
        for note in event.debug_annotations
    }
    file, line = "", 0
    if event.source_location_iid:
        place = known["source_locations", event.source_location_iid]
        file, line = place.file_name, place.line_number
    end = {TrackEvent.TYPE_SLICE_BEGIN: None, TrackEvent.TYPE_INSTANT: sequence.now}[event.type]
    name = known["event_names", event.name_iid].name
    sequence.slices.append(Slice(name, sequence.now, end, file, line, args))


def named(slices, name):
    return [piece for piece in slices if piece.name == name]


def line_of(source, text):
    """The number of the one line of a file that holds the text."""
    (number,) = (n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line)
    return number
