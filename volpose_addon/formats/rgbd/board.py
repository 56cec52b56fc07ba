"""The board file, and the board as a page to print."""

import zlib
from pathlib import Path

from ...core.capture.board import DICTIONARIES, Board
from ..atomic import atomic_path
from ..config import Table, first_key, number, read_document, reading, switch, whole_number
from ..errors import UnreadableError

# Metres for each unit of a key. The last of each are OpenCV's and Caliscope's names.
SQUARE_KEYS = {"square_mm": 1e-3, "square_cm": 0.01, "square_m": 1, "square_length": 1, "square_size_override_cm": 0.01}
MARKER_KEYS = {"marker_mm": 1e-3, "marker_cm": 0.01, "marker_m": 1, "marker_length": 1}
SQUARES = (0.005, 1.0)  # metres
MOST_SQUARES = 40  # along a side
USUAL_MARKER = 0.75  # of a square
MARGIN = 0.01  # metres of paper round the squares
PRINT_PIXELS = 480  # a square
_POINTS = 72 / 0.0254  # a metre, in a PDF


def read_board(path: Path) -> Board:
    with reading(path):
        table = read_document(path)
        if len(table) == 1 and isinstance(inner := next(iter(table.values())), dict):
            table = inner  # under a heading such as [board]
        return board_from(table)


def board_from(table: Table) -> Board:
    columns, rows = (whole_number(table, name, 3, MOST_SQUARES) for name in ("columns", "rows"))
    key = first_key(table, *SQUARE_KEYS) or "square_mm"
    square = number(table, key, SQUARES[0] / SQUARE_KEYS[key], SQUARES[1] / SQUARE_KEYS[key]) * SQUARE_KEYS[key]
    if given := first_key(table, *MARKER_KEYS):
        marker = (
            number(table, given, *(share * square / MARKER_KEYS[given] for share in (0.3, 0.95))) * MARKER_KEYS[given]
        )
    else:
        marker = square * (number(table, "aruco_scale", 0.3, 0.95) if "aruco_scale" in table else USUAL_MARKER)
    dictionary = "DICT_" + str(table.get("dictionary", "")).strip().upper().removeprefix("DICT_")
    if dictionary not in DICTIONARIES:
        raise UnreadableError(
            "names no dictionary of markers that OpenCV has", 'write dictionary = "DICT_4X4_50" or so'
        )
    legacy = switch(table, first_key(table, "legacy", "legacy_pattern"))
    board = Board(columns, rows, square, marker, dictionary, switch(table, "inverted"), legacy)
    if (columns - 1) * (rows - 1) < 6 or not board.has_enough_markers:
        raise UnreadableError(
            f"has {columns} by {rows} squares", f"use 3 by 4 or more, and no more than {dictionary} fills"
        )
    return board


def write_board(path: Path, board: Board) -> None:
    lines = [
        f"columns = {board.columns}",
        f"rows = {board.rows}",
        f"square_mm = {1000 * board.square:g}",
        f"marker_mm = {1000 * board.marker:g}",
        f'dictionary = "{board.dictionary}"',
        f"inverted = {str(board.inverted).lower()}",
        f"legacy = {str(board.legacy).lower()}",
    ]
    with atomic_path(path) as temporary:
        temporary.write_text("\n".join(lines) + "\n", encoding="utf-8")


def page_size(board: Board) -> tuple[float, float]:
    """Metres across and down."""
    return board.columns * board.square + 2 * MARGIN, board.rows * board.square + 2 * MARGIN


def write_board_page(path: Path, board: Board) -> None:
    """A PDF, since no picture format holds its true size through every print dialog."""
    picture = board.picture(PRINT_PIXELS)
    (width, height), margin = (side * _POINTS for side in page_size(board)), MARGIN * _POINTS
    drawing = (
        f"{int(not board.inverted)} g 0 0 {width:.3f} {height:.3f} re f "
        f"{width - 2 * margin:.3f} 0 0 {height - 2 * margin:.3f} {margin:.3f} {margin:.3f} cm /Board Do"
    )

    def stream(entries: str, data: bytes) -> bytes:
        return f"<<{entries}/Length {len(data)}>>\nstream\n".encode() + data + b"\nendstream"

    image = f"/Subtype/Image/Width {picture.shape[1]}/Height {picture.shape[0]}/ColorSpace/DeviceGray"
    page = f"/MediaBox[0 0 {width:.3f} {height:.3f}]/Contents 4 0 R/Resources<</XObject<</Board 5 0 R>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/ViewerPreferences<</PrintScaling/None>>>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R{page}>>".encode(),
        stream("", drawing.encode()),
        stream(f"{image}/BitsPerComponent 8/Filter/FlateDecode", zlib.compress(picture.tobytes())),
    ]
    body, index = b"%PDF-1.6\n", "xref\n0 6\n0000000000 65535 f \n"
    for count, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%b\nendobj\n" % (count, content)
    with atomic_path(path) as temporary:
        temporary.write_bytes(
            body + f"{index}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
        )
