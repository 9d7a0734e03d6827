"""Keeps passwords and keys in the system's keyring. Where there is none, they are not kept."""

import logging
import secrets

_SERVICE = "Skytally"
_STREAM_KEY = "stream key"
_KEY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike
_KEY_LENGTH = 8


def recall(name: str) -> str:
    """Returns the secret kept under that name, or an empty string."""
    import keyring

    try:
        return keyring.get_password(_SERVICE, name) or ""
    except Exception as error:  # each system's keyring fails in its own way
        logging.getLogger(__name__).info("The keyring cannot be read: %s", type(error).__name__)
        return ""


def keep(name: str, secret: str) -> bool:
    """Stores a secret, and says whether it could. An empty secret deletes the stored one."""
    import keyring

    try:
        if not secret:
            keyring.delete_password(_SERVICE, name)
        elif keyring.get_keyring().priority >= 1:  # the others keep it in a plain file
            keyring.set_password(_SERVICE, name, secret)
            return True
    except Exception as error:
        logging.getLogger(__name__).info("The keyring cannot be written: %s", type(error).__name__)
    return False


def new_key() -> str:
    return "".join(secrets.choice(_KEY_LETTERS) for _ in range(_KEY_LENGTH))


_unkept: dict[str, str] = {}  # with no keyring, the key lasts as long as the program


def stream_key() -> tuple[str, bool]:
    """Returns the key that controllers push with, and whether it will be the same next time."""
    if key := recall(_STREAM_KEY):
        return key, True
    key = _unkept.setdefault(_STREAM_KEY, new_key())
    return key, keep(_STREAM_KEY, key)


def keep_stream_key(key: str) -> None:
    _unkept[_STREAM_KEY] = key
    keep(_STREAM_KEY, key)
