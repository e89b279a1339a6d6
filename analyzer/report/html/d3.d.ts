// The page's copy of d3, which Debian ships without types.
declare const d3: any;
