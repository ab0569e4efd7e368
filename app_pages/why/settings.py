from ...panels.codecs import one_of
from ...panels.setting import Setting

METHOD = Setting("method", "occlusion", one_of("occlusion", "integrated"))
