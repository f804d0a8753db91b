"""The public outputs.

`outputs` brings the web and Solr into line with the catalogue, from what `published` allows of each item.

    One item     `items` puts it on the web, with `serving`, `iiif`, `item_page` and `sharing`. `view_sources`
                 chooses its tiles, `item_views` gathers them, and `reading` has its pages for readers.
    The lists    `feeds`, `browsing` and `xml_lists` write them from `public_items` and each item's `listing`,
                 at the `addresses` that items link to. `logs` writes the log.
    The look     `rendering` fills the templates, and `theme` publishes the style, `colours` and `static/`.
    Searching    `search` keeps the site's own index. `solr` feeds the two cores, and `searching` asks them.
    Harvesting   `oai` answers from the listings.
"""
