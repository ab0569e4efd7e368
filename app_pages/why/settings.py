from ...panels import Setting
from ...panels.codecs import one_of

METHOD = Setting("method", "occlusion", one_of("occlusion", "integrated"))
