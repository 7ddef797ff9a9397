from .errors import CcbuildError as CcbuildError
from .errors import InputError as InputError
from .lights.light import Light as Light

__version__: str
