from ...panels.codecs import one_of
from ...panels.setting import Setting

SECTION = Setting("residual", "norms", one_of("norms", "writes", "cosines"))
