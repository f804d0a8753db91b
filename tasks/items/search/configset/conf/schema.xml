<?xml version="1.0" encoding="UTF-8"?>
<!-- One document for each Item. The dynamic fields describe its newest event of each name. -->
<schema name="stackroom-items" version="1.7">
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>
  <fieldType name="boolean" class="solr.BoolField" docValues="true"/>

  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="ledger" type="string"/>
  <field name="mark" type="string"/>
  <field name="types" type="string" multiValued="true"/>
  <field name="revision" type="long"/>
  <field name="change" type="long"/>
  <field name="modified" type="date"/>
  <field name="held" type="boolean"/>
  <field name="files_sequence" type="long"/>
  <field name="succeeded" type="string" multiValued="true"/>
  <field name="failed" type="string" multiValued="true"/>
  <dynamicField name="revision_*" type="long"/>
  <dynamicField name="sequence_*" type="long"/>
  <dynamicField name="ended_*" type="date"/>
</schema>
