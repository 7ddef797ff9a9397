from .errors import CcbuildError as CcbuildError
from .errors import InputError as InputError
from .lights.batch import relight_batch as relight_batch
from .lights.light import Light as Light
from .lights.relighting import relight as relight
from .models.stored import load_model as load_model
from .recipes.check import check as check
from .recipes.demo import demo as demo
from .recipes.export import export as export
from .recipes.on_the_fly import RelightingDataset as RelightingDataset
from .recipes.find_duplicates import find_duplicates as find_duplicates
from .recipes.harmonize import harmonize as harmonize
from .recipes.rank import rank as rank
from .recipes.score import score as score
from .recipes.validate import validate as validate

__version__: str
from .dataset.summary import Summary as Summary
from .images.masks import read_mask as read_mask
from .images.reading import read_photo as read_photo
from .recipes.extract_checkers import extract_checkers as extract_checkers
from .recipes.make_composites import make_composites as make_composites
from .recipes.make_hvidit import make_hvidit as make_hvidit
from .recipes.review import review as review
