"""Reads the images that a scenario sends."""

import re
from base64 import b64encode
from urllib.parse import unquote

from cueline.formats.paths import boundary
from cueline.formats.source import Source, file_bytes
from cueline.model.messages import Image
from cueline.support.disk import real_path

# The content decides, not the name, so that a scenario cannot send some other file of the project to a model.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def read_image(address: str, alt: str, source: Source) -> Image:
    """Returns an image for a URL as it is, or with the content of a local file embedded. Raises `ValueError`."""
    if address.lower().startswith(("http://", "https://", "data:image/")):
        return Image(address, alt)
    path = real_path(source.folder / unquote(address))
    if not path.is_relative_to(boundary(source.folder, source.root)):
        raise ValueError(f"the image '{address}' is outside the project. Copy it into the project, or use a URL.")
    try:
        data = file_bytes(path, f"the image '{address}'")
    except OSError as error:
        raise ValueError(
            f"the image '{address}' cannot be read: {error.strerror}. Give its path from this file's folder, or a URL."
        ) from None
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return Image(f"data:{media_type};base64,{b64encode(data).decode()}", alt)
    raise ValueError(f"'{address}' is not a PNG, JPEG, GIF or WebP image. Save it as one of those.")
