"""Opening a video so that FFmpeg reads that one file and nothing else."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av.container import InputContainer

# FFmpeg picks a demuxer by a file's content, and those of playlists open the files and addresses that they name.
# These hold their own pictures or sound.
_DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,mxf,asf,flv,ogg,rm,nut,dv,wtv,dhav,cine,ivf,yuv4mpegpipe,gif,apng,"
    "h264,hevc,av1,obu,m4v,mpegvideo,mjpeg,dnxhd,jpeg_pipe,png_pipe,ppm_pipe,pgm_pipe,exr_pipe,dpx_pipe,j2k_pipe,"
    "wav,w64,aiff,flac,mp3,aac"
)
# A QuickTime reference movie keeps its pictures in other files: its data references.
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "file", "enable_drefs": "0"}


def open_container(path: Path) -> "InputContainer":
    """Raises `av.FFmpegError` for any other kind of file."""
    import av

    return av.open(str(path.absolute()), container_options=dict(_OPTIONS), metadata_errors="replace")
