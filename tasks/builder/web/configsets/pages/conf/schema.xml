<?xml version="1.0" encoding="UTF-8"?>
<!-- One document for each page that has a text file. -->
<schema name="stackroom-pages" version="1.7">
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="int" class="solr.IntPointField" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>
  <fieldType name="boolean" class="solr.BoolField" docValues="true"/>
  <fieldType name="shown" class="solr.StrField" indexed="false" docValues="false"/>
  <!-- A library has many languages, so nothing is stemmed. Accents, case and the long s are ignored. -->
  <fieldType name="text" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <charFilter name="patternReplace" pattern="(?&lt;=\p{L})[-¬⸗]\n(?=\p{Ll})" replacement=""/>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>

  <uniqueKey>pageid</uniqueKey>
  <field name="pageid" type="string" required="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="did" type="string" required="true"/>
  <field name="bibid" type="string"/>
  <field name="vid" type="string"/>
  <field name="aggregations" type="string" multiValued="true"/>
  <field name="restricted_access" type="boolean"/>
  <field name="last_modified" type="date"/>
  <field name="pageorder" type="int"/>
  <field name="pagename" type="text"/>
  <field name="pagetext" type="text"/>
  <field name="thumbnail" type="shown"/>
</schema>
