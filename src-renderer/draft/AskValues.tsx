import { Button, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { effectiveValue } from '../../src-shared/parameters.ts';
import type { Parameter } from '../../src-shared/transfer.ts';
import { Dialog, DialogButtons } from '../parts/Dialog.tsx';
import { Form } from '../parts/Form.tsx';
import { draft } from './draft.ts';
import { valuesOf } from './request.ts';

const hints: Record<Parameter['type'], string> = {
  text: 'Text',
  number: 'A number',
  date: 'A date, as 2025-01-31 or 2025-01-31 18:00',
};

interface Question {
  /** The label of the button that goes on. */
  action: string;
  then: () => void;
}

function ValuesDialog({ action, then, onClose }: Question & { onClose: () => void }): ReactNode {
  const [values, setValues] = useState(() => valuesOf(draft.get()));
  const [submitted, setSubmitted] = useState(false);
  const transfer = draft.use((fields) => fields.transfer);
  const parameters = (transfer.parameters ?? []).filter(({ name }) => name !== '');
  const missing = parameters
    .filter((each) => effectiveValue(each, values[each.name], transfer) === undefined)
    .map(({ name }) => name);
  const submit = (): void => {
    setSubmitted(true);
    if (missing.length > 0) return;
    draft.change({ values });
    onClose();
    then();
  };
  return (
    <Dialog title="Parameters" onClose={onClose}>
      <Form onSubmit={submit}>
        {parameters.map(({ name, type, default: placeholder }, index) => (
          <TextInput
            key={name}
            label={name}
            description={hints[type]}
            placeholder={placeholder}
            error={submitted && missing.includes(name) && `${name} needs a value.`}
            data-autofocus={index === 0 || undefined}
            autoComplete="off"
            value={values[name]}
            onChange={(event) => setValues({ ...values, [name]: event.currentTarget.value })}
          />
        ))}
        <DialogButtons onCancel={onClose}>
          <Button type="submit">{action}</Button>
        </DialogButtons>
      </Form>
    </Dialog>
  );
}

/** Gives a function that asks for the parameters' values, if there are any, and then goes on; and the dialog to render. */
export function useAskValues(): [ask: (action: string, then: () => void) => void, dialog: ReactNode] {
  const [question, setQuestion] = useState<Question>();
  const ask = (action: string, then: () => void): void =>
    Object.keys(valuesOf(draft.get())).length > 0 ? setQuestion({ action, then }) : then();
  return [ask, question && <ValuesDialog {...question} onClose={() => setQuestion(undefined)} />];
}
