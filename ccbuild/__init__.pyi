from .errors import CcbuildError as CcbuildError
from .errors import InputError as InputError
from .lights.light import Light as Light
from .lights.relighting import relight as relight

__version__: str
