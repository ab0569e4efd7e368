from ...panels import Setting
from ...panels.codecs import one_of

SECTION = Setting("residual", "norms", one_of("norms", "writes", "cosines"))
