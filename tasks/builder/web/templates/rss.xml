<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom">
<channel>
<title>{{ name }}</title>
<link>{{ site.base_url }}{{ home }}</link>
<description>{{ ("New items in " ~ name)|forceescape|forceescape }}</description>
<atom:link href="{{ site.base_url }}{{ own }}" rel="self" type="application/rss+xml"/>
{# Readers take a description for HTML, so it is escaped twice. #}
{% set base = site.base_url|escape %}
{% for key, title, byline, type, _, created, _ in items %}
{% set path = key.url_path %}
<item><title>{{ title }}</title><description>{{ (byline or type)|forceescape|forceescape }}</description><link>{{ base }}{{ path }}</link><guid>{{ base }}{{ path }}</guid><pubDate>{{ created|rfc822 }}</pubDate></item>
{% endfor %}
</channel>
</rss>
