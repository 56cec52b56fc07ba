from dataclasses import astuple

import pytest

from volpose_addon.core.capture.board import Board
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.rgbd.board import read_board, write_board

BOARD = Board(4, 6, 0.054, 0.0405, "DICT_5X5_100", inverted=True, legacy=True)
START = 'columns = 4\nrows = 6\ndictionary = "DICT_5X5_100"\n'


@pytest.mark.parametrize(
    "text",
    [
        None,
        START + "square_size_override_cm = 5.4\naruco_scale = 0.75\ninverted = true\nlegacy_pattern = true",
        '\ufeff[Board]\r\nColumns = "4"\r\nROWS = 6.0\r\nsquare_m = 0.054\r\ndictionary = "5x5_100"\r\n'
        'inverted = "Yes"\r\nlegacy = 1',
    ],
)
def test_boards_read_as_written_typed_or_saved_by_caliscope(tmp_path, text):
    path = tmp_path / "board.toml"
    path.write_bytes(text.encode()) if text else write_board(path, BOARD)
    assert astuple(read_board(path)) == pytest.approx(astuple(BOARD))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START, "has no square_mm"),
        (START + "square_mm = 0.054", "has 0.054 for square_mm"),
        (START + "square_mm = 54,5", r"not valid TOML .*line 4"),
        (START + "square_mm = 54\nmarker_mm = 60", "has 60 for marker_mm"),
        (START.replace("5X5", "9X9") + "square_mm = 54", "no dictionary"),
        (START.replace("= 6", "= 40").replace("= 4\n", "= 40\n") + "square_mm = 54", "40 by 40"),
    ],
)
def test_a_wrong_board_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "board.toml").write_text(text)
    with pytest.raises(VolPoseError, match=f"board.toml .*{message}"):
        read_board(tmp_path / "board.toml")
