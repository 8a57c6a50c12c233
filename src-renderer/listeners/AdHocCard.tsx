import { Badge, Button, Checkbox, Group, TextInput } from '@mantine/core';
import { IconKey, IconShieldLock } from '@tabler/icons-react';
import { useMutation, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { type AdHocPolicy, policyLabels } from '../../src-shared/listeners.ts';
import { refresh, trpc } from '../api.ts';
import { FieldGrid } from '../parts/FieldGrid.tsx';
import { FileField } from '../parts/FileField.tsx';
import { Form } from '../parts/Form.tsx';
import { notifyDone } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { Section } from '../parts/Section.tsx';
import { plainText } from '../parts/text.ts';
import { ManagePasswords } from '../passwords/ManagePasswords.tsx';

const effects = {
  open: {
    on: 'Anyone who reaches a listener can make this machine connect to any Portal and database.',
    off: 'While this is off, they need a user who is allowed ad-hoc transfers. Existing scripts send no login.',
  },
  replaceExisting: {
    on: "A request overwrites others' tables that are in its way, unless it says ReplaceExisting=false.",
    off: "While this is off, others' tables are safe, unless a request says ReplaceExisting=true.",
  },
  removeOthers: {
    on: "A request also removes the destination's other tables, unless it says RemoveOthers=false.",
    off: 'While this is off, they stay, unless a request says RemoveOthers=true. Existing scripts expect them wiped.',
  },
};

interface FieldsProps {
  policy: AdHocPolicy;
  edit: (change: Partial<AdHocPolicy>) => void;
}

function PolicyFields({ policy, edit }: FieldsProps): ReactNode {
  const shown = { ...policy, replaceExisting: policy.replaceExisting || policy.removeOthers };
  return (
    <FieldGrid verticalSpacing="sm">
      {(['open', 'replaceExisting', 'removeOthers'] as const).map((name) => (
        <Checkbox
          key={name}
          label={policyLabels[name]}
          description={effects[name][shown[name] ? 'on' : 'off']}
          checked={shown[name]}
          disabled={name === 'replaceExisting' && policy.removeOthers}
          style={name === 'open' ? { gridColumn: '1 / -1' } : undefined}
          onChange={() => edit({ [name]: !policy[name] })}
        />
      ))}
      <TextInput
        label="Folder for File Destinations"
        description="A request can write no file outside it."
        {...plainText(policy.fileFolder, (fileFolder) => edit({ fileFolder }))}
      />
      <FileField
        label="Portal Certificates"
        placeholder="The usual authorities"
        description="A PEM file of the certificates to trust for DSProtocol=https."
        value={policy.portalCertificates}
        onChange={(portalCertificates) => edit({ portalCertificates })}
      />
    </FieldGrid>
  );
}

export function AdHocCard(): ReactNode {
  const [draft, setDraft] = useState<Partial<AdHocPolicy>>();
  const [managing, setManaging] = useState(false);
  const { data: policy, error } = useQuery(trpc.listeners.policy.queryOptions());
  const save = useMutation(
    trpc.listeners.savePolicy.mutationOptions({
      async onSuccess() {
        await refresh(trpc.listeners.policy);
        setDraft(undefined);
        notifyDone('Ad-hoc Transfers: saved');
      },
    }),
  );
  return (
    <Section
      title="Ad-hoc Transfers"
      icon={IconShieldLock}
      description="Requests with explicit parameters instead of a stored definition, on both listeners"
      actions={
        <Button variant="default" leftSection={<IconKey size={16} />} onClick={() => setManaging(true)}>
          Manage Passwords
        </Button>
      }
    >
      <Problem error={error} />
      {policy && (
        <Form onSubmit={() => save.mutate(draft ?? {})}>
          <PolicyFields policy={{ ...policy, ...draft }} edit={(change) => setDraft({ ...draft, ...change })} />
          <Problem error={save.error} />
          <Group gap="xs">
            <Button type="submit" loading={save.isPending}>
              SAVE
            </Button>
            {draft && <Badge color="yellow">Not saved</Badge>}
          </Group>
        </Form>
      )}
      {managing && <ManagePasswords onClose={() => setManaging(false)} />}
    </Section>
  );
}
