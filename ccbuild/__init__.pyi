from .errors import CcbuildError as CcbuildError
from .errors import InputError as InputError

__version__: str
