"""Reading a checkpoint's weights."""

import json
import struct

from graphcrew.models.encoders.weights import read_weights


def test_bfloat16_is_read_and_a_table_of_positions_is_not(tmp_path):
    tensors = {
        "weight": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [0, 4]},
        "position_ids": {"dtype": "I64", "shape": [1], "data_offsets": [4, 12]},
    }
    header, path = json.dumps(tensors).encode(), tmp_path / "model.safetensors"
    path.write_bytes(struct.pack("<Q", len(header)) + header + bytes.fromhex("803f20c0") + bytes(8))
    assert {name: each.tolist() for name, each in read_weights(path).items()} == {"weight": [[1.0, -2.5]]}
