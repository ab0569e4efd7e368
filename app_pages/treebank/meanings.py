"""What a treebank's labels, and the kinds of error, stand for."""

from ...language import msg, msg_in
from ...syntax import error_kinds as kinds

_PHRASES = {  # of the Penn Treebank, and then of the Chinese one
    "S": msg_in("phrase label", "clause"),
    "SBAR": msg_in("phrase label", "subordinate clause"),
    "SBARQ": msg_in("phrase label", "wh-question"),
    "SQ": msg_in("phrase label", "clause in question order"),
    "SINV": msg_in("phrase label", "inverted clause"),
    "NP": msg_in("phrase label", "noun phrase"),
    "VP": msg_in("phrase label", "verb phrase"),
    "PP": msg_in("phrase label", "prepositional phrase"),
    "ADJP": msg_in("phrase label", "adjective phrase"),
    "ADVP": msg_in("phrase label", "adverb phrase"),
    "QP": msg_in("phrase label", "quantity phrase"),
    "WHNP": msg_in("phrase label", "wh-noun phrase"),
    "WHADVP": msg_in("phrase label", "wh-adverb phrase"),
    "WHADJP": msg_in("phrase label", "wh-adjective phrase"),
    "WHPP": msg_in("phrase label", "wh-prepositional phrase"),
    "NML": msg_in("phrase label", "modifier inside a noun phrase"),
    "PRT": msg_in("phrase label", "verb particle"),
    "PRN": msg_in("phrase label", "parenthetical"),
    "CONJP": msg_in("phrase label", "conjunction phrase"),
    "UCP": msg_in("phrase label", "coordination of unlike phrases"),
    "INTJ": msg_in("phrase label", "interjection"),
    "FRAG": msg_in("phrase label", "fragment"),
    "IP": msg_in("phrase label", "clause"),
    "CP": msg_in("phrase label", "clause with a marker"),
    "DP": msg_in("phrase label", "determiner phrase"),
    "DNP": msg_in("phrase label", "modifier of a noun, with de"),
    "DVP": msg_in("phrase label", "modifier of a verb, with de"),
    "LCP": msg_in("phrase label", "localizer phrase"),
    "CLP": msg_in("phrase label", "measure word phrase"),
}
_RELATIONS = {  # the commonest of Universal Dependencies, in a school grammar's words
    "nsubj": msg_in("relation", "subject"),
    "obj": msg_in("relation", "object"),
    "iobj": msg_in("relation", "indirect object"),
    "det": msg_in("relation", "determiner"),
    "amod": msg_in("relation", "adjective"),
    "advmod": msg_in("relation", "adverb"),
    "aux": msg_in("relation", "auxiliary"),
    "case": msg_in("relation", "preposition"),
    "nummod": msg_in("relation", "numeral"),
    "clf": msg_in("relation", "measure word"),
    "punct": msg_in("relation", "punctuation"),
    "root": msg_in("relation", "root of the sentence"),
    "csubj": msg_in("relation", "clause as subject"),
    "ccomp": msg_in("relation", "clause as object"),
    "xcomp": msg_in("relation", "complement without its own subject"),
    "obl": msg_in("relation", "noun as adverbial"),
    "advcl": msg_in("relation", "adverbial clause"),
    "acl": msg_in("relation", "clause that modifies a noun"),
    "nmod": msg_in("relation", "noun that modifies a noun"),
    "nmod:poss": msg_in("relation", "possessor"),
    "acl:relcl": msg_in("relation", "relative clause"),
    "appos": msg_in("relation", "apposition"),
    "cop": msg_in("relation", "copula"),
    "mark": msg_in("relation", "marker of a clause"),
    "cc": msg_in("relation", "coordinating conjunction"),
    "conj": msg_in("relation", "conjunct"),
    "compound": msg_in("relation", "part of a compound"),
    "compound:prt": msg_in("relation", "verb particle"),
    "fixed": msg_in("relation", "part of a fixed expression"),
    "flat": msg_in("relation", "part of a name"),
    "expl": msg_in("relation", "dummy subject or object"),
    "discourse": msg_in("relation", "discourse word"),
    "vocative": msg_in("relation", "form of address"),
    "parataxis": msg_in("relation", "clause set beside another"),
    "dep": msg_in("relation", "unspecified"),
}


def meaning_of(label: str) -> str:
    """Spell a label out, if it is a known one. A subtype such as nsubj:pass may go by its type."""
    return _PHRASES.get(label) or _RELATIONS.get(label) or _RELATIONS.get(label.partition(":")[0], "")


KINDS_OF_ERROR: dict[str, str] = {
    kinds.PP: msg("A prepositional phrase is attached in the wrong place, or its own bracket is wrong."),
    kinds.CLAUSE: msg("A clause is attached in the wrong place."),
    kinds.MODIFIER: msg("An adjective or adverb is attached in the wrong place, or its own bracket is wrong."),
    kinds.NP: msg("A noun phrase is attached in the wrong place."),
    kinds.VP: msg("A verb phrase is attached in the wrong place."),
    kinds.COORDINATION: msg("A word such as “and” joins the wrong parts."),
    kinds.NP_INTERNAL: msg("The words inside a noun phrase are grouped wrongly."),
    kinds.LABEL: msg("A phrase has the right words and the wrong label."),
    kinds.UNARY: msg("Of two brackets round the same words, one is missing or one is too many."),
    kinds.SINGLE_WORD: msg("A phrase of one word is missing, is one too many, or has the wrong label."),
    kinds.OTHER: msg("This error fits none of the named kinds."),
}
