from .errors import CcbuildError as CcbuildError
from .errors import InputError as InputError
from .lights.light import Light as Light
from .lights.relighting import relight as relight
from .recipes.find_duplicates import find_duplicates as find_duplicates

__version__: str
