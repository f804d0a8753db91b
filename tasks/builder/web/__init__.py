"""The public outputs.

`outputs` brings the web and Solr into line with the catalogue, from what `published` allows of each item.
`items`, `iiif` and `serving` put one on the web, with the tiles that `view_sources` chooses and `item_views`
gathers; `reading` has its pages as readers get them. `feeds` and `logs` write the lists and the log, with
`xml_lists` and the templates of `rendering`. `solr` feeds the two cores, and `searching` asks them.
"""
