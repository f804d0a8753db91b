<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% set base = site.base_url|escape %}
{% for key, _, _, _, _, _, saved in items or [] %}
<url><loc>{{ base }}{{ key.url_path }}</loc><lastmod>{{ (saved|iso)[:10] }}</lastmod></url>
{% else %}
<url><loc>{{ base }}</loc></url>
{% endfor %}
</urlset>
