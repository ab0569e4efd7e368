// What Python sends to the browser. tsc checks the modules against these types, and nothing here is ever bundled:
// name them in a JSDoc import, which viz/scripts.py doesn't follow.

/** @typedef {Record<string, string>} Labels Whole messages in the reader's language, with slots for `filled`: viz/labels.py. */

/**
 * One row or column: analysis/maps.py.
 * @typedef {object} Tick
 * @property {string} label
 * @property {number} start
 * @property {number} end
 * @property {boolean} special
 * @property {boolean} continues
 * @property {number} part
 * @property {string} role
 * @property {string} writes
 * @property {string} doubt
 */

/**
 * Every head in full: as float32, or as 16-bit codes between each head's two ends.
 * @typedef {object} DetailArrays
 * @property {Float32Array} [exact]
 * @property {Uint16Array} [codes]
 * @property {Float32Array} [low]
 * @property {Float32Array} [high]
 */

/** @typedef {{ digest: string, arrays: DetailArrays }} Detail */

/**
 * The labels and thumbnails: `bulk` in viz/payload.py.
 * @typedef {object} Bulk
 * @property {number} layers
 * @property {number} heads
 * @property {number[]} noAttention the layers that have no heads
 * @property {Tick[]} queries
 * @property {Tick[]} keys
 * @property {[rows: number, columns: number]} thumbnail
 * @property {"weights" | "scores" | "norms" | "rollout"} reading
 * @property {string} quantity
 * @property {boolean} isShare
 * @property {boolean} hasMasks
 * @property {boolean} causal
 * @property {Site} site
 * @property {string[]} colours
 * @property {Labels} labels
 * @property {{ thumbnails: Uint8Array } & DetailArrays} arrays
 */

/**
 * @typedef {object} Selection
 * @property {number} layer
 * @property {number} head
 * @property {boolean} mean
 * @property {[layer: number, head: number][]} overlay
 * @property {number | null} token
 * @property {number | null} key
 */

/** @typedef {"self" | "decoder" | "cross"} Site */
/** @typedef {[id: string, label: string]} Action */
/** @typedef {[layer: number, head: number, value: number]} LinkingHead */
/** @typedef {{ title: string, values: (number | null)[], sort: boolean }} GridScores */

/**
 * The selection and its heads: `focus` in viz/payload.py. Only the app sends the optional ones.
 * @typedef {object} Focus
 * @property {string} language
 * @property {Selection} selection
 * @property {GridScores | null} scores
 * @property {[layer: number, head: number][]} off
 * @property {{ query: number, key: number, heads: LinkingHead[] } | null} linking
 * @property {Record<string, Float32Array>} arrays by "layer.head" or "layer.mean"
 * @property {string[]} about
 * @property {string} help
 * @property {boolean} slide
 * @property {boolean} [gridOnly]
 * @property {Action[]} [actions]
 * @property {Action} [switchOn]
 * @property {string} [digest]
 * @property {number} [serial]
 * @property {string} [idle] a selector for what has the focus when no control does
 * @property {string} [menu] a selector for an open popover
 */

/**
 * Which head each part of a chart's first trace is: `clickable` in viz/marks.py.
 * @typedef {object} HeadPlaces
 * @property {"cells" | "rows" | "points"} shape
 * @property {string[]} heads
 * @property {number | null} chosen
 * @property {number[]} off
 */

/** @typedef {{ data: ({ meta?: HeadPlaces } & Record<string, any>)[], layout: Record<string, any> }} ChartSpec */

/**
 * A number of a worksheet: viz/worksheet.py.
 * @typedef {object} SheetCell
 * @property {string} id
 * @property {null} value
 * @property {string} text
 * @property {string} working
 * @property {string[]} sources
 */

/**
 * @typedef {object} SheetGrid
 * @property {string} title
 * @property {SheetCell[][]} cells
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {number} limit
 */

/**
 * A list for each field of a document's parts: viz/document.py.
 * @typedef {object} DocumentSpec
 * @property {string[]} texts
 * @property {string[]} gaps
 * @property {(number | null)[]} values
 * @property {string[]} picks
 * @property {number[]} chosen the places of the framed parts
 * @property {string} quantity
 * @property {boolean} signed
 */

/** @typedef {string | { head: string }} TableCell */

/**
 * A panel, with at most one figure: panels/wire.py.
 * @typedef {object} PanelData
 * @property {string} title
 * @property {string} caption
 * @property {[name: string, value: string][]} facts
 * @property {[notation: string, text: string][]} copies
 * @property {string[]} about
 * @property {Labels} labels
 * @property {string[]} [heads] the ids of those that its title, caption and facts name
 * @property {ChartSpec} [chart]
 * @property {string} [svg]
 * @property {(SheetGrid | string)[][]} [worksheet]
 * @property {DocumentSpec} [document]
 * @property {TableCell[][]} [table] the names of the columns come first
 * @property {boolean} [pickable]
 * @property {string} [plotly] where plotly.js is served
 */

/** @typedef {{ title: string, bulk: string, focus: string }} Tab An offline explorer's payloads, in base 64. */

/**
 * A lesson's offline slides: app_pages/learn/handout.py.
 * @typedef {object} Deck
 * @property {string} title
 * @property {[back: string, next: string]} buttons
 * @property {{ say: string, about: string[], changed: string[], panels: SlidePanel[] }[]} slides
 * @property {string} explorerStyle
 */

/** @typedef {{ size: string, explorer?: Tab[], equation?: string, json?: string }} SlidePanel */

/**
 * @typedef {object} HeadMenuData
 * @property {string} title with a {head} slot
 * @property {string[]} off
 * @property {Partial<Record<Site, Action[]>>} actions
 * @property {Action} switchOn
 */

/**
 * What the app tells ui/web/page.js.
 * @typedef {object} PageData
 * @property {boolean} presenting
 * @property {string} group
 * @property {string} title
 * @property {Record<string, string>} selectors from ui/internals.py
 * @property {HeadMenuData} heads
 * @property {boolean} saveInTheme
 * @property {string} browser
 * @property {string} experiment
 * @property {string} skip
 * @property {string} language
 * @property {Record<string, Record<string, string>>} streamlitWords by selector, and then by their English
 */

/**
 * What Streamlit hands to a component.
 * @template Data
 * @typedef {object} Mount
 * @property {Data} data
 * @property {HTMLElement & { headscope?: any }} parentElement
 * @property {(name: string, value: unknown) => void} setTriggerValue
 */

export {};
