import gzip
import struct

import numpy as np
import pytest
import zstandard
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.harmonics import band
from volpose_addon.formats.scans.packed_splats import BASE, ROTATION, SCALE
from volpose_addon.formats.scans.splats import columns, deformed, read_splats, write_splats

COUNT, XYZ, NORMAL, REST = 300, tuple("xyz"), ("nx", "ny", "nz"), [f"f_rest_{index}" for index in range(45)]


@pytest.fixture
def splats():
    names = [*XYZ, *NORMAL, *BASE, *REST, "opacity", *SCALE, *ROTATION]
    rng, table = np.random.default_rng(0), np.zeros(COUNT, [*((name, "<f4") for name in names), ("Label", "<u2")])
    for name in names:
        table[name] = rng.uniform(-6, -3, COUNT) if name in SCALE else rng.uniform(-0.9, 0.9, COUNT)
    table["Label"] = np.arange(COUNT)
    return table


def turns_of(splats):
    return Rotation.from_quat(np.roll(columns(splats, ROTATION, float), -1, axis=1))


def covariances(splats):
    axes = turns_of(splats).as_matrix() * np.exp(columns(splats, SCALE))[:, None]
    return axes @ axes.swapaxes(1, 2)


def colours_towards(splats, directions):
    basis = np.hstack([band(degree, directions) for degree in (1, 2, 3)])
    return np.einsum("nck,nk->nc", columns(splats, REST).reshape(-1, 3, 15), basis)


def test_the_harmonics_have_the_order_and_signs_of_the_first_splat_renderer():
    x, y, z = direction = np.array([2, 3, 6]) / 7
    assert band(1, direction) == pytest.approx(0.4886025 * np.array([-y, z, -x]))
    assert band(2, direction)[[0, 1, 3]] == pytest.approx(1.0925484 * np.array([x * y, -y * z, -x * z]))
    assert band(3, direction)[[0, 6]] == pytest.approx(
        -0.5900436 * np.array([y * (3 * x * x - y * y), x * (x * x - 3 * y * y)])
    )


def test_a_turned_splat_looks_the_same_from_a_camera_that_turns_with_it(splats, tmp_path):
    turns, views = Rotation.random(COUNT, 0), Rotation.random(COUNT, 1).apply([1, 0, 0])
    linear = 1.5 * turns.as_matrix()
    write_splats(tmp_path / "a.ply", splats, [deformed(splats, np.dstack([linear, np.ones((COUNT, 3))]))])
    after = read_splats(tmp_path / "a.ply")
    assert columns(after, XYZ) == pytest.approx(1.5 * turns.apply(columns(splats, XYZ)) + 1, abs=1e-5)
    assert columns(after, NORMAL) == pytest.approx(turns.apply(columns(splats, NORMAL)), abs=1e-5)
    assert covariances(after) == pytest.approx(linear @ covariances(splats) @ linear.swapaxes(1, 2), abs=1e-7)
    assert colours_towards(after, turns.apply(views)) == pytest.approx(colours_towards(splats, views), abs=1e-4)
    assert after.dtype == splats.dtype and all((after[n] == splats[n]).all() for n in (*BASE, "opacity", "Label"))


def test_a_flat_splat_stays_on_a_surface_that_is_sheared(splats):
    splats["scale_1"], shear = -14, np.array([[1, 0.4, 0, 0], [0, 0.8, 0, 0], [0.2, 0, 1.1, 0]])
    after = deformed(splats, np.tile(shear, (COUNT, 1, 1)))
    tangents = shear[:, :3] @ turns_of(splats).as_matrix()[..., ::2]
    assert np.abs(turns_of(after).as_matrix()[:, None, :, 1] @ tangents).max() < 1e-5


def smallest_three(quaternions):
    largest = np.abs(quaternions).argmax(axis=1)
    signed = quaternions * np.sign(quaternions[np.arange(COUNT), largest])[:, None]
    return largest, signed[np.arange(4) != largest[:, None]].reshape(-1, 3) * 2**0.5


def as_spz(splats, version):
    turns = turns_of(splats).as_quat(canonical=True)
    largest, three = smallest_three(turns)
    packed = (largest << 30) + (np.rint(511 * np.abs(three)) + 512 * (three < 0)).astype(int) @ [1 << 20, 1 << 10, 1]
    parts = [
        np.rint(4096 * columns(splats, XYZ)).astype("<i4").view("u1").reshape(-1, 4)[:, :3],
        255 / (1 + np.exp(-splats["opacity"])),
        255 * (0.15 * columns(splats, BASE) + 0.5),
        16 * (columns(splats, SCALE) + 10),
        127.5 * (turns[:, :3] + 1) if version == 2 else packed.astype("<u4").view("u1"),
        128 * (columns(splats, REST).reshape(-1, 3, 15).swapaxes(1, 2) + 1),
    ]
    parts = [np.rint(part).astype("u1").tobytes() for part in parts]
    if version < 4:
        return gzip.compress(struct.pack("<4sII4B", b"NGSP", version, COUNT, 3, 12, 0, 0) + b"".join(parts))
    streams = [zstandard.compress(part) for part in parts]
    sizes = [size for pair in zip(streams, parts, strict=True) for size in map(len, pair)]
    return struct.pack("<4sII4BI12x12Q", b"NGSP", 4, COUNT, 3, 12, 0, 6, 32, *sizes) + b"".join(streams)


def as_dot_splat(splats):
    colours = np.column_stack([0.5 + 0.2820948 * columns(splats, BASE), 1 / (1 + np.exp(-splats["opacity"]))])
    small = np.hstack([255 * colours, 128 + 128 * np.roll(turns_of(splats).as_quat(), 1, axis=1)]).round().clip(0, 255)
    return np.hstack([np.hstack([columns(splats, XYZ), np.exp(columns(splats, SCALE))]).view("u1"), small.astype("u1")])


def as_compressed_ply(splats):
    def packed(shares, *bits):
        return np.rint(shares * (2 ** np.array(bits) - 1)).astype(int) @ 2 ** (sum(bits) - np.cumsum(bits))

    largest, three = smallest_three(np.roll(turns_of(splats).as_quat(), 1, axis=1))
    colours = np.column_stack([0.5 + 0.2820948 * columns(splats, BASE), 1 / (1 + np.exp(-splats["opacity"]))])
    rows = [packed((columns(splats, XYZ) + 1) / 2, 11, 10, 11), (largest << 30) + packed((three + 1) / 2, 10, 10, 10)]
    rows += [packed((columns(splats, SCALE) + 6) / 3, 11, 10, 11), packed(colours, 8, 8, 8, 8)]
    header = ["ply", "format binary_little_endian 1.0", "element chunk 2"]
    header += [f"property float {end}_{kind}{a}" for kind in ("", "scale_") for end in ("min", "max") for a in XYZ]
    header += [
        f"element vertex {COUNT}",
        *(f"property uint packed_{n}" for n in ("position", "rotation", "scale", "color")),
    ]
    header += [f"element sh {COUNT}", *(f"property uchar {name}" for name in REST), "end_header\n"]
    body = np.tile(np.repeat([-1, 1, -6, -3], 3), 2).astype("<f4"), np.column_stack(rows).astype("<u4")
    return b"".join(["\n".join(header).encode(), *body, (32 * (columns(splats, REST) + 4)).astype("u1").tobytes()])


PACKINGS = {f"{v}.spz": lambda splats, v=v: as_spz(splats, v) for v in (2, 3, 4)}
PACKINGS |= {"a.splat": lambda splats: as_dot_splat(splats).tobytes(), "a.ply": as_compressed_ply}


@pytest.mark.parametrize("name", PACKINGS)
def test_packed_splats_are_read_whole_and_as_a_scan(splats, read, survives_damage, tmp_path, name):
    cloud, whole = read(name, PACKINGS[name](splats)), read_splats(tmp_path / name)
    assert cloud.points == pytest.approx(columns(splats, XYZ), abs=1e-3)
    assert cloud.colours == pytest.approx(255 * (0.5 + 0.2820948 * columns(splats, BASE)), abs=2)
    names = ["opacity", *SCALE, *REST * (name != "a.splat")]
    assert columns(whole, names) == pytest.approx(columns(splats, names), abs=0.04)
    assert np.median((turns_of(whole) * turns_of(splats).inv()).magnitude()) < 0.02
    survives_damage(name, PACKINGS[name](splats))


def test_a_real_splat_is_the_same_in_both_packings(real_scans):
    ply, spz = (read_splats(real_scans / f"biker/biker_splat.{suffix}") for suffix in ("ply", "spz"))
    assert columns(spz, XYZ) == pytest.approx(columns(ply, XYZ) * [1, -1, -1], abs=1e-3)
    flip = Rotation.from_euler("x", np.pi)
    assert (flip * turns_of(spz) * flip * turns_of(ply).inv()).magnitude().max() < 0.02
