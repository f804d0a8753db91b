<?xml version="1.0" encoding="UTF-8"?>
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for number in range(1, count + 1) %}
<sitemap><loc>{{ site.base_url }}sitemap{{ number }}.xml</loc></sitemap>
{% endfor %}
</sitemapindex>
