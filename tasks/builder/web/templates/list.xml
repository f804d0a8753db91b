<?xml version="1.0" encoding="UTF-8"?>
<NewDataSet>
{% for key, title, _, _, _, created, saved in items %}
<Table><BibID>{{ key.bibid }}</BibID><VID>{{ key.vid }}</VID><Title>{{ title }}</Title><CreateDate>{{ created|iso }}</CreateDate><Resource_Link>{{ key.folder }}</Resource_Link><LastSaved>{{ saved|iso }}</LastSaved></Table>
{% endfor %}
</NewDataSet>
